"""What stands between a client's messages and a Simulator, which trusts its arguments."""

from __future__ import annotations

import hashlib
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from hylo_core.batch.checks import (
    ActionCheck,
    action_labels,
    check_camera,
    check_capability,
    check_slots,
)
from hylo_core.batch.simulator import Simulator
from hylo_core.batch.task_array import TaskArray, TaskInSplit
from hylo_core.batch.trust import names_code, names_file
from hylo_core.protocol.batches import BatchedObservation, BatchedStepResult, all_true, any_true
from hylo_core.protocol.contracts import EnvDetails, EnvSpec, TaskSpec, image_specs
from hylo_core.protocol.errors import (
    CapabilityError,
    ConfigError,
    EpisodeError,
    SnapshotError,
    TaskError,
)
from hylo_core.server.wire import MAX_MESSAGE_BYTES

_MAX_ISSUED = 2**18  # the snapshots that a connection recognises as its own


class Guard(Simulator):
    """Checks every argument, and lets no client name code to import or a file to open.

    A predicate's `ref` or an init's `uri` passes only if one of `own_tasks` has the same. Unless
    `takes_any_state`, only states that were saved here are loaded: others might be pickles.
    """

    def __init__(
        self, simulator: Simulator, own_tasks: Sequence[TaskSpec], takes_any_state: bool
    ) -> None:
        self._simulator, self._own_tasks = simulator, own_tasks
        self._spec, self._details = simulator.spec(), simulator.details()
        self._size = self._spec.capabilities.batch_size
        labels = action_labels(self._spec.action, self._details)
        self._check_actions = ActionCheck(self._spec.action, labels, self._size)
        self._started = np.zeros(self._size, bool)
        self._admitted: weakref.WeakSet[TaskInSplit] = weakref.WeakSet()
        self._issued: dict[bytes, None] | None = None if takes_any_state else {}
        images = image_specs(self._spec, self._details).values()
        _check_image_bytes(self._size * sum(image.nbytes for image in images))

    def spec(self) -> EnvSpec:
        return self._spec

    def details(self) -> EnvDetails:
        return self._details

    def fingerprint(self) -> str:
        return self._simulator.fingerprint()

    def check_task(self, spec: TaskSpec) -> None:
        if names_code(spec, self._own_tasks):
            raise TaskError(
                f"The task {spec.id!r} has a callable Predicate, and a server imports no code that "
                "a client names. Run it in-process, or list it among the factory's own tasks."
            )
        if spec.init.kind != "seed" and names_file(spec, self._own_tasks):
            raise TaskError(
                f"The task {spec.id!r} starts from {spec.init.uri!r:.80}, and a server opens no "
                "path that a client names. List it among the factory's own tasks."
            )
        self._simulator.check_task(spec)

    def reset(self, tasks: TaskArray, slots: Any) -> BatchedObservation:
        slots = check_slots(slots, self._size)
        if len(tasks) != len(slots):
            raise TaskError(f"Got {len(tasks)} tasks for {len(slots)} slots. Give one for each.")
        for scenario in set(tasks.scenarios.tolist()):
            if scenario not in self._admitted:
                self.check_task(scenario.spec)
                self._admitted.add(scenario)
        self._started[slots] = False
        observation = self._simulator.reset(tasks, slots)
        self._started[slots] = True
        return observation

    def step(self, actions: Any, moving: Any, images: bool) -> BatchedStepResult:
        if moving is not None:
            moving = np.asarray(moving)
            if moving.dtype != bool or moving.shape != (self._size,):
                raise ConfigError(f"moving must be {self._size} booleans, not {moving!r:.80}.")
        if not all_true(self._started):
            self._with_episodes(None if moving is None else np.flatnonzero(moving))
        return self._simulator.step(self._check_actions(actions), moving, images)

    def save(self, slots: Any) -> list[bytes]:
        check_capability(self._spec, "snapshot")
        states = self._simulator.save(self._with_episodes(slots))
        if self._issued is not None:
            self._issued.update(dict.fromkeys(map(_digest, states)))
            if len(self._issued) > 2 * _MAX_ISSUED:
                self._issued = dict.fromkeys(list(self._issued)[-_MAX_ISSUED:])
        return states

    def load(self, states: Sequence[bytes], slots: Any) -> None:
        check_capability(self._spec, "snapshot")
        slots = self._with_episodes(slots)
        if len(states) != len(slots) or not all(isinstance(state, bytes) for state in states):
            raise SnapshotError(f"Expected bytes for each of {len(slots)} slots.")
        if self._issued is not None and any(_digest(s) not in self._issued for s in states):
            raise SnapshotError(
                "This server restores only snapshots taken on this connection, since it can't "
                f"tell how {self._spec.name} reads them. If that runs no code and opens no path, "
                "set snapshots_are_data = True on its factory."
            )
        self._simulator.load(states, slots)

    def privileged_state(self) -> dict[str, np.ndarray]:
        check_capability(self._spec, "privileged_state")
        self._with_episodes(None)
        return self._simulator.privileged_state()

    def state_arrays(self) -> dict[str, np.ndarray]:
        if self._details.saves != "arrays":
            raise CapabilityError(f"{self._spec.name} doesn't save its states as arrays.")
        self._with_episodes(None)
        return self._simulator.state_arrays()

    def render(self, camera: str, width: int, height: int, slots: Any) -> np.ndarray:
        check_capability(self._spec, "render")
        width, height = check_camera(self._details, camera, width, height)
        slots = self._with_episodes(slots)
        _check_image_bytes(len(slots) * width * height * 3)
        return self._simulator.render(camera, width, height, slots)

    def close(self) -> None:
        self._simulator.close()

    def _with_episodes(self, slots: Any) -> np.ndarray:
        checked = check_slots(slots, self._size)
        if any_true(waiting := ~self._started[checked]):
            raise EpisodeError(f"Slot {checked[waiting][0]} has no episode. Reset it first.")
        return checked


def _check_image_bytes(size: int) -> None:
    if size > MAX_MESSAGE_BYTES // 2:  # the other half is for base64, and the rest of the reply
        raise ConfigError(
            f"These images take {size} bytes, and a reply holds {MAX_MESSAGE_BYTES // 2}. Use "
            "smaller images, or more workers."
        )


def _digest(state: bytes) -> bytes:
    return hashlib.sha256(state).digest()
