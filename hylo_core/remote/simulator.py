"""A Simulator whose slots are on a server."""

import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hylo_core.batch.simulator import Simulator
from hylo_core.batch.task_array import TaskArray
from hylo_core.protocol.batches import BatchedObservation, BatchedStepResult, Layout
from hylo_core.protocol.contracts import EnvDetails, EnvSpec, TaskSpec
from hylo_core.protocol.errors import EnvironmentFault
from hylo_core.remote.journal import step_request
from hylo_core.remote.worker import Worker
from hylo_core.server import columns
from hylo_core.server.wire import Fields

type Call = tuple[Fields, Callable[[Fields], Any]]  # a request, and how to read its reply


class RemoteSimulator(Simulator):
    """Each method `x` is one request, which `_x` writes. The Worker recovers from a crash."""

    def __init__(self, worker: Worker) -> None:
        self._worker, self._owner = worker, os.getpid()
        self._layout = Layout(worker.spec.observation.state)
        self._close = weakref.finalize(self, _close_worker, worker, self._owner)

    def begin(self, method: str, *arguments: Any) -> Callable[[], Any]:
        if os.getpid() != self._owner:
            raise EnvironmentFault(
                "This environment's workers belong to the process that made it. Make another "
                "environment after the fork."
            )
        request, read = getattr(self, "_" + method)(*arguments)
        self._worker.start(request)
        return lambda: read(self._worker.finish())

    def spec(self) -> EnvSpec:
        return self._worker.spec

    def details(self) -> EnvDetails:
        return EnvDetails.model_validate(self._worker.description["details"])

    def listed_tasks(self) -> tuple[TaskSpec, ...]:
        return tuple(map(TaskSpec.model_validate, self._worker.description["tasks"]))

    def check_task(self, spec: TaskSpec) -> None:
        self.begin("check_task", spec)()

    def _check_task(self, spec: TaskSpec) -> Call:
        return {"method": "check_task", "spec": spec.model_dump(mode="json")}, dict

    def fingerprint(self) -> str:
        return self.begin("fingerprint")()

    def _fingerprint(self) -> Call:
        return {"method": "fingerprint"}, lambda reply: reply["fingerprint"]

    def reset(self, tasks: TaskArray, slots: np.ndarray) -> BatchedObservation:
        return self.begin("reset", tasks, slots)()

    def _reset(self, tasks: TaskArray, slots: np.ndarray) -> Call:
        request = {"method": "reset_batch", "slots": slots, **columns.of_tasks(tasks)}
        return request, lambda reply: columns.to_observation(reply, self._layout)

    def step(
        self, actions: np.ndarray, moving: np.ndarray | None, images: bool
    ) -> BatchedStepResult:
        return self.begin("step", actions, moving, images)()

    def _step(self, actions: np.ndarray, moving: np.ndarray | None, images: bool) -> Call:
        request = step_request(actions, moving, images)
        return request, lambda reply: columns.to_result(reply, self._layout)

    def save(self, slots: np.ndarray) -> list[bytes]:
        return self.begin("save", slots)()

    def _save(self, slots: np.ndarray) -> Call:
        return {"method": "snapshot_batch", "slots": slots}, lambda reply: list(reply["states"])

    def load(self, states: Sequence[bytes], slots: np.ndarray) -> None:
        self.begin("load", states, slots)()

    def _load(self, states: Sequence[bytes], slots: np.ndarray) -> Call:
        return {"method": "restore_batch", "slots": slots, "states": list(states)}, dict

    def privileged_state(self) -> dict[str, np.ndarray]:
        return self.begin("privileged_state")()

    def _privileged_state(self) -> Call:
        rows = self.spec().capabilities.batch_size
        request = {"method": "privileged_state_batch"}
        return request, lambda reply: columns.groups(reply, rows)["privileged"]

    def state_arrays(self) -> dict[str, np.ndarray]:
        return self.begin("state_arrays")()

    def _state_arrays(self) -> Call:
        rows = self.spec().capabilities.batch_size
        return {"method": "state_arrays"}, lambda reply: columns.groups(reply, rows)["arrays"]

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        return self.begin("render", camera, width, height, slots)()

    def _render(self, camera: str, width: int, height: int, slots: np.ndarray) -> Call:
        view = {"camera": camera, "width": width, "height": height}
        return {"method": "render_batch", "slots": slots, **view}, lambda reply: reply["frames"]

    def close(self) -> None:
        self._close()


def _close_worker(worker: Worker, owner: int) -> None:
    if os.getpid() == owner:  # a forked copy must leave the parent's server alone
        worker.close()
