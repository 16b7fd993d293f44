"""The methods of v0.1, and the extensions for one environment. These apply the episode rules."""

from __future__ import annotations

from typing import Any

from hylo_core.batch.single import SingleEnvironment
from hylo_core.protocol.contracts import Action, TaskInstance

METHODS = ("spec", "reset", "step", "privileged_state", "details", "snapshot", "restore", "render")


class SingleMethods:
    def __init__(self, env: SingleEnvironment) -> None:
        self._env = env

    def spec(self) -> Any:
        return self._env.spec().model_dump(mode="json")

    def reset(self, task: Any) -> Any:
        return self._env.reset(TaskInstance.model_validate(task)).model_dump(mode="json")

    def step(self, action: Any) -> Any:
        result = self._env.step(Action.model_validate(action)).model_dump(mode="json")
        for key in ("sim_error", "fail_reason"):
            if not result["info"][key]:  # other clients may ask only whether the key is there
                del result["info"][key]
        return result

    def privileged_state(self) -> Any:
        return self._env.privileged_state()

    def details(self) -> Any:
        return self._env.details().model_dump(mode="json", exclude_defaults=True)

    def snapshot(self) -> bytes:
        return self._env.snapshot()

    def restore(self, blob: Any) -> None:
        self._env.restore(blob)

    def render(self, camera: Any, width: Any, height: Any) -> Any:
        return self._env.render(camera, width=width, height=height)
