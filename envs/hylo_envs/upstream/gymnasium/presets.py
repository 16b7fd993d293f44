"""Gymnasium-Robotics' Fetch tasks, and Meta-World."""

from __future__ import annotations

import copy
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core import ActionSemantics, ConfigError, InitStateRef, TaskInstance
from hylo_core.protocol.action_formats import POSITION_LABELS
from hylo_core.protocol.errors import unknown
from hylo_envs.upstream.gymnasium.adapter import Gymnasium
from hylo_envs.upstream.versions import spec_version

_GOALS = 50
_FETCH = {
    "reach": "Move the gripper to the target.",
    "push": "Push the block to the target.",
    "slide": "Strike the puck so that it slides to the target.",
    "pick-and-place": "Bring the block to the target.",
}


def _hand(step: float, gripper: str) -> ActionSemantics:
    return ActionSemantics(
        control_mode="eef_delta_pos",
        frame="world",
        gripper=gripper,
        dim_labels=(*POSITION_LABELS, "gripper"),
        max_step=(step, step, step, None),
    )


def _is_success(terminated: bool, info: Mapping[str, Any]) -> tuple[bool, str]:
    return bool(info["is_success"]), ""


class Fetch(Gymnasium):
    client_keywords = ("reward_type",)

    def __init__(self, env_name: str, reward_type: str = "sparse") -> None:
        if env_name not in _FETCH:
            raise ConfigError(unknown("env_name", env_name, _FETCH))
        if reward_type not in ("sparse", "dense"):
            raise ConfigError(unknown("reward_type", reward_type, ["sparse", "dense"]))
        fingers = (3, 4) if env_name == "reach" else (9, 10)
        self.robot_columns = {"observation": (0, 1, 2, *fingers)}
        self.name = f"fetch.{env_name.replace('-', '_')}"
        self.version = spec_version({"gymnasium-robotics": "1.4.2", "mujoco": "3.11.0"})
        super().__init__(
            f"gymnasium_robotics:Fetch{env_name.title().replace('-', '')}-v4",
            _is_success,
            _hand(0.05, "continuous_open_positive"),
            _FETCH[env_name],
            env_keywords={"reward_type": reward_type},
        )

    def render(self, camera: str, *, width: int, height: int) -> np.ndarray:
        """Its own `render` calls `mj_forward`, which would change the next step."""
        import mujoco

        model, data = self._env.unwrapped.model, self._env.unwrapped.data
        before = copy.copy(data)
        try:
            return super().render(camera, width=width, height=height)
        finally:
            mujoco.mj_copyData(data, model, before)


@functools.lru_cache(maxsize=None)
def _benchmark(name: str) -> Any:
    import metaworld

    if name not in metaworld.MT1.ENV_NAMES:
        raise ConfigError(unknown("Meta-World task", name, metaworld.MT1.ENV_NAMES))
    return metaworld.MT1(name, seed=0)


class MetaWorld(Gymnasium):
    """Its `reset(seed=)` repeats nothing, so an episode is one of the 50 goals of `MT1(seed=0)`."""

    robot_columns = {"observation": (0, 1, 2, 3)}  # the hand's position and opening

    def __init__(self, env_name: str) -> None:
        self.name = f"metaworld.{env_name.replace('-', '_')}"
        self.version = spec_version({"metaworld": "3.1.2", "mujoco": "3.3.0"})
        semantics = _hand(0.01, "continuous_close_positive")
        super().__init__(
            f"{env_name}-v3", "robocasa", semantics, env_name.replace("-", " "), max_steps=500
        )
        goals = InitStateRef(uri=f"metaworld://MT1/{self.env_id}", count=_GOALS)
        self.task = self.task.model_copy(update={"init": goals})

    def make(self, **keywords: Any) -> Any:
        return _benchmark(self.env_id).train_classes[self.env_id](**keywords)

    def start(self, env: Any, task: TaskInstance) -> tuple[Any, dict[str, Any]]:
        number = task.episode_index if task.spec.init.kind == "state_ref" else task.seed
        env.set_task(_benchmark(self.env_id).train_tasks[number % _GOALS])
        env.max_path_length = task.spec.max_steps + 1  # beyond which it would raise
        return env.reset()
