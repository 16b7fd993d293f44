"""A vla-eval benchmark as a self-paced Environment."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core import (
    Action,
    ConfigError,
    EnvCapabilities,
    EnvDetails,
    EnvironmentFault,
    EnvSpec,
    EpisodeError,
    Observation,
    ObservationSpec,
    StepResult,
    TaskInstance,
    TaskSpec,
)
from hylo_core.protocol.batches import LOST
from hylo_envs.engine.cameras import read_cameras
from hylo_envs.upstream import matching
from hylo_envs.upstream.versions import spec_version
from hylo_envs.upstream.vlaeval import formats
from hylo_envs.upstream.vlaeval.session import Session

_LONGER_THAN_ANY = 100_000  # steps. vla-eval has the horizon


class Served:
    """docs/vla-eval.md describes the keywords."""

    name = "vlaeval.served"
    tasks = (TaskSpec(id="vlaeval/next", version="1", instruction="", max_steps=_LONGER_THAN_ANY),)

    def __init__(
        self,
        benchmark: str | None = None,
        control_hz: float | None = None,
        action: Mapping[str, str] = formats.USUAL_ACTION,
        cameras: Mapping[str, Sequence[int]] | None = None,
        state: Mapping[str, int] | None = None,
        params: Mapping[str, Any] | None = None,
        episodes_per_task: int = 1,
        max_tasks: int | None = None,
        max_steps: int | None = None,
        render: str | None = None,
        results: str | None = None,
    ) -> None:
        if not (benchmark and control_hz):
            raise ConfigError(
                'Give benchmark="module:Class" and its control_hz, which vla-eval omits.'
            )
        if results and (Path(results).exists() or not Path(results).parent.is_dir()):
            raise ConfigError(f"results must be a new file in a folder that exists, not {results}.")
        sizes = {
            name: each.size for name, each in read_cameras(cameras, [*(cameras or ())]).items()
        }
        self._spec = EnvSpec(
            name=self.name,
            version=spec_version({"vla-eval": "0.8.0"}),
            observation=ObservationSpec(
                state={key: (size,) for key, size in (state or {}).items()},
                cameras={name: (*size, 3) for name, size in sizes.items()},
            ),
            action=formats.action_space(action),
            control_hz=control_hz,
            capabilities=EnvCapabilities(seedable=False, self_paced=True),
        )
        self._formats = [list(pair) for pair in action.items()]
        entry = {"benchmark": benchmark, "params": params or {}, "max_steps": max_steps}
        entry.update(episodes_per_task=episodes_per_task, max_tasks=max_tasks)
        options = {"render": render} if render else {}
        self._settings = {"entry": entry, "options": options, "results": results}
        self._session: Session | None = None
        self._early: tuple[str, dict[str, Any]] | None = None  # what an abort was known by
        self._running, self._steps = False, 0
        self._latest = Observation(state={})
        self._has_begun = False

    def spec(self) -> EnvSpec:
        return self._spec

    def details(self) -> EnvDetails:
        return EnvDetails(picks_episodes=True)

    def check_task(self, spec: TaskSpec) -> None:
        matching.check_task(spec, self.tasks)

    def reset(self, task: TaskInstance) -> Observation:
        """Take vla-eval's next episode. One in which no step was taken is still the next."""
        session = self._session = self._session or Session(self._settings)
        if self._running and not self._steps:
            return self._latest
        if self._running:
            session.send("error", {"error": "The episode was abandoned by a reset."})
        (kind, start), self._early, self._running = self._early or session.receive(), None, False
        if kind != "episode_start" and not self._has_begun:
            raise EnvironmentFault("vla-eval could start no episode. Its report is above.")
        if kind != "episode_start":
            raise EpisodeError(
                "vla-eval has played all its episodes. Make a new env to start again."
            )
        about, self._has_begun = start["task"], True
        action, self._horizon, failed_starts = json.loads(about.pop("hylo"))
        if action not in (None, self._formats):
            raise ConfigError(
                f"The benchmark takes action={dict(action)}, not {dict(self._formats)}."
            )
        self._steps = 0
        extra = {"task": json.dumps(about), "failed_starts": failed_starts}
        self._latest = self._observe(session.receive()[1], extra)
        self._running = True
        return self._latest

    def step(self, action: Action) -> StepResult:
        assert self._session
        self._session.send("action", {"actions": np.asarray(action.data)})
        self._steps += 1
        kind, payload = self._session.receive()
        self._running = kind == "observation"
        info = {"sim_error": "", "fail_reason": "", "observation_is_stale": not self._running}
        success, terminated, truncated = None, False, False
        if self._running:
            self._latest = self._observe(payload, {})
        elif kind == "episode_end":
            success = bool(payload["metrics"]["success"])
            truncated = not success and self._steps >= self._horizon
            terminated = not truncated
            info["fail_reason"] = "ended by the benchmark" if terminated and not success else ""
        else:
            self._early, truncated = (kind, payload), True
            info["sim_error"] = LOST + "vla-eval aborted the episode"
        return StepResult(
            observation=self._latest.model_copy(update={"extra": {}}),
            reward=None,
            terminated=terminated,
            truncated=truncated,
            success=success,
            info=info,
        )

    def _observe(self, payload: Mapping[str, Any], extra: dict[str, Any]) -> Observation:
        declared, sent = self._spec.observation, _arrays_in(payload)
        images = payload.get("images", {})
        for keyword, shapes, arrays in (
            ("cameras", declared.cameras, images),
            ("state", declared.state, sent),
        ):
            found = {key: np.shape(value) for key, value in arrays.items()}
            if any(found.get(key) != shape for key, shape in shapes.items()):
                error = EnvironmentFault if self._steps else ConfigError
                raise error(f"{keyword} asks for {shapes}, but the benchmark sends {found}.")
        return Observation(
            state={key: sent[key] for key in declared.state},
            images={name: images[name] for name in declared.cameras},
            instruction=payload.get("task_description", ""),
            time=self._steps / self._spec.control_hz,
            extra=extra,
        )

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close(may_finish=bool(self._settings["results"]) and not self._running)


def _arrays_in(payload: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Some benchmarks send their state as a dict of vectors."""
    arrays = {}
    for key, value in payload.items():
        if isinstance(value, Mapping) and key != "images":
            arrays.update(_arrays_in(value))
        elif isinstance(value, (np.ndarray, list)):
            arrays[key] = np.asarray(value)
    return arrays
