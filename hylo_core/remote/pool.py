"""A Simulator whose slots are spread over workers, which step at the same time."""

import contextlib
import itertools
import os
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hylo_core.batches import BatchedObservation, BatchedStepResult, Layout
from hylo_core.contracts import EnvDetails, EnvSpec, TaskSpec
from hylo_core.envserver import columns
from hylo_core.envserver.wire import Fields
from hylo_core.errors import ConfigError, EnvironmentFault, HyloError
from hylo_core.remote.clients import Server
from hylo_core.remote.joining import join
from hylo_core.remote.journal import step_request
from hylo_core.remote.link import LinkError
from hylo_core.remote.worker import Worker
from hylo_core.simulator import Simulator
from hylo_core.task_array import TaskArray


class Pool(Simulator):
    """Each server gets a run of neighbouring slots, and the runs differ by one slot at most."""

    def __init__(self, servers: Sequence[Server], batch_size: int) -> None:
        self._bounds = np.arange(len(servers) + 1) * batch_size // len(servers)
        self._sizes = np.diff(self._bounds).tolist()
        self._rows = [slice(*pair) for pair in itertools.pairwise(self._bounds.tolist())]
        self._owner = os.getpid()
        self.workers = _open_workers(servers, self._sizes)
        self._close = weakref.finalize(self, _close_workers, self.workers, self._owner)
        first = self.workers[0]
        self._spec = first.spec.with_capabilities(batch_size=batch_size)
        self._layout = Layout(self._spec.observation.state)
        for server, worker in zip(servers, self.workers, strict=True):
            if worker.spec.with_capabilities(batch_size=batch_size) != self._spec:
                self.close()
                raise ConfigError(f"{servers[0].name} and {server.name} have different specs.")

    def spec(self) -> EnvSpec:
        return self._spec

    def details(self) -> EnvDetails:
        return EnvDetails.model_validate(self.workers[0].description["details"])

    def listed_tasks(self) -> tuple[TaskSpec, ...]:
        return tuple(map(TaskSpec.model_validate, self.workers[0].description["tasks"]))

    def check_task(self, spec: TaskSpec) -> None:
        request = {"method": "check_task", "spec": spec.model_dump(mode="json")}
        self._call([(self.workers[0], request)])

    def fingerprint(self) -> str:
        return self._call([(self.workers[0], {"method": "fingerprint"})])[0]["fingerprint"]

    def reset(self, tasks: TaskArray, slots: np.ndarray) -> BatchedObservation:
        fields = self._by_slot("reset_batch", slots, lambda rows: columns.of_tasks(tasks[rows]))
        return columns.to_observation(fields, self._layout)

    def step(
        self, actions: np.ndarray, moving: np.ndarray | None, images: bool
    ) -> BatchedStepResult:
        requests = [
            (worker, step_request(actions[rows], None if moving is None else moving[rows], images))
            for worker, rows in zip(self.workers, self._rows, strict=True)
        ]
        return columns.to_result(join(self._call(requests), self._sizes), self._layout)

    def save(self, slots: np.ndarray) -> list[bytes]:
        for worker, first in zip(self.workers, self._bounds[:-1], strict=True):
            for slot, reason in worker.lost_slots().items():
                if first + slot in slots:
                    raise EnvironmentFault(f"Slot {first + slot} has no state to save: {reason}.")
        return list(self._by_slot("snapshot_batch", slots, lambda rows: {})["states"])

    def load(self, states: Sequence[bytes], slots: np.ndarray) -> None:
        column = np.array(states, object)
        self._by_slot("restore_batch", slots, lambda rows: {"states": column[rows].tolist()})

    def privileged_state(self) -> dict[str, np.ndarray]:
        replies = self._call([(w, {"method": "privileged_state_batch"}) for w in self.workers])
        return columns.groups(join(replies, self._sizes), sum(self._sizes))["privileged"]

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        view = {"camera": camera, "width": width, "height": height}
        return self._by_slot("render_batch", slots, lambda rows: view)["frames"]

    def close(self) -> None:
        self._close()

    def _by_slot(self, method: str, slots: np.ndarray, part: Callable[[Any], Fields]) -> Fields:
        """Send each worker `part(rows)` for its own `slots`. Join the replies in their order."""
        if len(self.workers) == 1 or not len(slots):
            request = {"method": method, "slots": slots, **part(slice(None))}
            return self._call([(self.workers[0], request)])[0]
        owners = self._bounds.searchsorted(slots, "right") - 1
        requests, places = [], []
        for owner in sorted(set(owners.tolist())):
            rows = (owners == owner).nonzero()[0]
            request = {"method": method, "slots": slots[rows] - self._bounds[owner], **part(rows)}
            requests.append((self.workers[owner], request))
            places.append(rows)
        order = np.concatenate(places).argsort() if len(places) > 1 else None
        return join(self._call(requests), list(map(len, places)), order)

    def _call(self, requests: list[tuple[Worker, Fields]]) -> list[Fields]:
        if os.getpid() != self._owner:
            raise EnvironmentFault(
                "This environment's workers belong to the process that made it. Make another "
                "environment after the fork."
            )
        for worker, request in requests:
            worker.start(request)
        replies, errors = [], []
        for worker, _ in requests:
            try:
                replies.append(worker.finish())
            except HyloError as error:  # the others' replies must still be read
                errors.append(error)
        if errors:
            raise errors[0]
        return replies


def _open_workers(servers: Sequence[Server], sizes: Sequence[int]) -> list[Worker]:
    with contextlib.ExitStack() as on_failure:
        links = []
        for server in servers:  # all of them first, so that they start up at the same time
            try:
                links.append(on_failure.enter_context(contextlib.closing(server.connect())))
            except LinkError as error:
                raise EnvironmentFault(error.explain(server.name)) from error
        workers = [
            on_failure.enter_context(contextlib.closing(Worker(*each)))
            for each in zip(servers, links, sizes, strict=True)
        ]
        on_failure.pop_all()
    return workers


def _close_workers(workers: Sequence[Worker], owner: int) -> None:
    if os.getpid() == owner:
        with contextlib.ExitStack() as stack:
            for worker in workers:
                stack.callback(worker.close)
