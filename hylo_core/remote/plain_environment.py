"""An Environment on a server that speaks v0.1, with or without the extensions for one env."""

import json
from typing import Any

import numpy as np

from hylo_core.protocol import json_form
from hylo_core.protocol.contracts import (
    Action,
    EnvDetails,
    EnvSpec,
    Observation,
    StepResult,
    TaskInstance,
    TaskSpec,
)
from hylo_core.protocol.errors import EnvironmentFault
from hylo_core.server.link import Link, LinkError


class PlainEnvironment:
    """Declares only the capabilities that `extensions` let it use."""

    def __init__(self, link: Link, timeout: float, extensions: set[str]) -> None:
        self._link, self._timeout, self._extensions = link, timeout, extensions
        self._number = 0
        spec = EnvSpec.model_validate(self._call("spec"))
        self._spec = spec.with_capabilities(
            snapshot=spec.capabilities.snapshot and "snapshot" in extensions,
            render=spec.capabilities.render and "render" in extensions,
            batch_size=1,
        )

    def spec(self) -> EnvSpec:
        return self._spec

    def details(self) -> EnvDetails:
        return EnvDetails(**self._call("details") if "details" in self._extensions else {})

    def tasks(self) -> list[TaskSpec]:
        listed = self._call("tasks") if "tasks" in self._extensions else []
        return [TaskSpec.model_validate(task) for task in listed]

    def reset(self, task: TaskInstance) -> Observation:
        return Observation.model_validate(self._call("reset", task=task.model_dump(mode="json")))

    def step(self, action: Action) -> StepResult:
        return StepResult.model_validate(self._call("step", action=action.model_dump(mode="json")))

    def privileged_state(self) -> dict[str, Any]:
        return self._call("privileged_state")

    def snapshot(self) -> bytes:
        return self._call("snapshot")

    def restore(self, blob: bytes) -> None:
        self._call("restore", blob=blob)

    def render(self, camera: str, *, width: int, height: int) -> np.ndarray:
        return self._call("render", camera=camera, width=width, height=height)

    def close(self) -> None:
        self._link.close()

    def _call(self, method: str, **arguments: Any) -> Any:
        self._number += 1
        request = {"id": self._number, "method": method, "args": arguments}
        self._link.send(json_form.to_text(request), self._timeout)
        line = self._link.receive(self._timeout)
        try:
            reply = json.loads(line)
            if reply["id"] != self._number:
                raise ValueError(reply["id"])
            if reply["ok"]:
                return json_form.from_json(reply.get("result"))
        except (KeyError, TypeError, ValueError) as error:
            raise LinkError(f"sent {line!r:.200} in reply to request {self._number}") from error
        raise EnvironmentFault(
            f"The server's {method} raised {reply.get('error')}\n\n{reply.get('traceback') or ''}"
        )
