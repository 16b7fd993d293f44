"""One Gymnasium env with Box actions, behind the protocol."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from hylo_core import (
    Action,
    ConfigError,
    EnvCapabilities,
    EnvDetails,
    EnvSpec,
    Observation,
    StepResult,
    TaskInstance,
    TaskSpec,
)
from hylo_core.batch.checks import check_count
from hylo_core.protocol.contracts import MAX_STEPS
from hylo_envs.sensing.gl import name_backend_for_others
from hylo_envs.upstream import matching
from hylo_envs.upstream.gymnasium import endings as conventions
from hylo_envs.upstream.gymnasium.spaces import Splitter, action_space

_OURS = ("success", "is_success", "sim_error", "fail_reason")  # keys of `info`
_CAMERA = "render"


class _Facts(NamedTuple):
    observation_space: Any
    action_space: Any
    period: float | None
    horizon: int | None
    is_deterministic: bool
    renders: bool
    registration: Any  # which a notebook may replace


_facts: dict[str, _Facts] = {}  # only a built env tells them, so each kind is built once


class Gymnasium:
    """`hylo_gym.from_gymnasium` describes the keywords."""

    version = "1"
    robot_columns: Mapping[str, tuple[int, ...]] = {}

    def __init__(
        self,
        env_id: str,
        endings: Any,
        semantics: Any = None,
        instruction: str = "",
        control_hz: float | None = None,
        max_steps: int | None = None,
        env_keywords: Mapping[str, Any] | None = None,
    ) -> None:
        self.env_id, self._env_keywords = env_id, dict(env_keywords or {})
        self._endings = conventions.read(endings)
        self._env: Any = None
        key = repr((type(self), env_id, self._env_keywords))
        short, facts = env_id.rpartition(":")[2], _facts.get(key)
        if not facts or facts.registration is not gym.registry.get(short):
            facts = _facts[key] = self._learn(short)
        rate, horizon = (
            control_hz or (facts.period and 1 / facts.period),
            max_steps or facts.horizon,
        )
        actions = action_space(env_id, facts.action_space, semantics)
        if not (isinstance(rate, (int, float)) and 0 < rate < math.inf):
            raise ConfigError(f"{env_id} has no `dt`. Give its control_hz, above 0.")
        if not horizon:
            raise ConfigError(f"{env_id} registers no time limit. Give its max_steps.")
        self.task = TaskSpec(
            id=f"gymnasium/{short}",
            version="1",
            instruction=instruction,
            max_steps=check_count("max_steps", horizon, MAX_STEPS),
        )
        self._split = Splitter(facts.observation_space)
        self._spec = EnvSpec(
            name=getattr(self, "name", f"gymnasium.{short}"),
            version=self.version,
            observation=self._split.spec,
            action=actions,
            control_hz=round(rate, 6),
            capabilities=EnvCapabilities(seedable=facts.is_deterministic, render=facts.renders),
        )

    def make(self, **keywords: Any) -> Any:
        """Return the env, without its time limit: the episode rules have their own."""
        keywords = {**keywords, **self._env_keywords}
        try:
            return gym.make(self.env_id, max_episode_steps=-1, disable_env_checker=True, **keywords)
        except (gym.error.Error, ModuleNotFoundError, TypeError) as error:
            raise ConfigError(f"Gymnasium can't make {self.env_id}: {error}") from error

    def start(self, env: Any, task: TaskInstance) -> tuple[Any, dict[str, Any]]:
        return env.reset(seed=task.seed)

    def _learn(self, short_id: str) -> _Facts:
        with contextlib.closing(self.make()) as env:
            registered = env.unwrapped.spec and gym.spec(env.unwrapped.spec.id)
            return _Facts(
                env.observation_space,
                env.action_space,
                getattr(env.unwrapped, "dt", None),
                registered.max_episode_steps if registered else None,
                not (registered and registered.nondeterministic),
                "rgb_array" in env.metadata.get("render_modes", ())
                and env.render_mode in (None, "rgb_array"),
                gym.registry.get(short_id),
            )

    def spec(self) -> EnvSpec:
        return self._spec

    def details(self) -> EnvDetails:
        numbered = (f"action/{index}" for index in range(len(self._spec.action.low)))
        return EnvDetails(
            action_labels=() if self._spec.action.semantics else tuple(numbered),
            camera_names=(_CAMERA,) if self._spec.capabilities.render else (),
            robot_columns=dict(self.robot_columns),
        )

    def listed_tasks(self) -> tuple[TaskSpec, ...]:
        return (self.task,)

    def check_task(self, spec: TaskSpec) -> None:
        matching.check_task(spec, [self.task])

    def reset(self, task: TaskInstance) -> Observation:
        mode = {"render_mode": "rgb_array"} if self._spec.capabilities.render else {}
        self._env = self._env or self.make(**mode)
        self._instruction, self._steps = task.spec.instruction, 0
        return self._observe(self.start(self._env, task)[0])

    def step(self, action: Action) -> StepResult:
        observation, reward, terminated, truncated, info = self._env.step(action.data)
        self._steps += 1
        try:
            success, fail_reason = self._endings(bool(terminated), info)
        except (KeyError, TypeError, ValueError) as error:
            raise ConfigError(
                f"endings(terminated, info) must return (success, fail_reason). It raised "
                f"{error!r}, and the info of {self.env_id} has {list(info)}."
            ) from error
        if terminated and not (success or fail_reason):
            fail_reason = "terminated"
        numbers = {
            k: float(v) for k, v in info.items() if isinstance(v, (int, float, np.number, np.bool_))
        }
        return StepResult(
            observation=self._observe(observation),
            reward=float(reward),
            terminated=bool(terminated or fail_reason),
            truncated=bool(truncated),
            success=None if success is None else bool(success),
            info={
                **{k: v for k, v in numbers.items() if k not in _OURS},
                "fail_reason": fail_reason or "",
            },
        )

    def _observe(self, observation: Any) -> Observation:
        state, images = self._split(observation)
        time = self._steps / self._spec.control_hz
        return Observation(state=state, images=images, instruction=self._instruction, time=time)

    def render(self, camera: str, *, width: int, height: int) -> np.ndarray:
        """Its frames have one size, so this scales one to cover that, and keeps the middle."""
        renderer = getattr(self._env.unwrapped, "mujoco_renderer", None)
        if viewer := getattr(renderer, "viewer", None):
            viewer.make_context_current()  # it would draw in that of whichever env drew last
        elif renderer:
            name_backend_for_others()
        frame = np.asarray(self._env.render())
        scale = min(frame.shape[0] / height, frame.shape[1] / width)
        rows, columns = (
            (have / 2 + (np.arange(want) + 0.5 - want / 2) * scale).astype(int)
            for have, want in zip(frame.shape, (height, width))
        )
        return frame[rows[:, None], columns, :3]

    def close(self) -> None:
        env, self._env = self._env, None
        if env:
            env.close()
