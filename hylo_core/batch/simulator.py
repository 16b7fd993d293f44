"""A batch without episode rules: what tasks, adapters and remote clients implement."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Callable

import numpy as np

from hylo_core.batch.task_array import TaskArray
from hylo_core.protocol.batches import BatchedObservation, BatchedStepResult
from hylo_core.protocol.contracts import EnvDetails, EnvSpec, TaskSpec


class Simulator(ABC):
    """The part of a BatchedEnvironment that differs between simulators.

    `Episodes` adds the rest, and calls these methods only with checked arguments: distinct
    slots, finite actions within bounds, and capabilities that the spec declares. Whatever they
    return is the caller's to change.
    """

    @abstractmethod
    def spec(self) -> EnvSpec:
        """Describe one slot, without building a simulation."""

    @abstractmethod
    def reset(self, tasks: TaskArray, slots: np.ndarray) -> BatchedObservation:
        """Start `tasks` in `slots`, and return rows in that order."""

    @abstractmethod
    def step(
        self, actions: np.ndarray, moving: np.ndarray | None, images: bool
    ) -> BatchedStepResult:
        """Advance the slots of the mask `moving` (None: all), and return every row.

        Report only the endings that are the simulator's own: `terminated` for a failure, and
        `truncated` with `sim_error`. Neither success nor the horizon ends anything here.
        """

    @abstractmethod
    def close(self) -> None:
        """Free everything."""

    def begin(self, method: str, *arguments: Any) -> Callable[[], Any]:
        """Start a call, and return a function that waits for its result.

        A simulator in another process overrides this, so that a Group's members work at once.
        """
        return lambda: getattr(self, method)(*arguments)

    def details(self) -> EnvDetails:
        """Return what the spec has no field for."""
        return EnvDetails()

    def listed_tasks(self) -> tuple[TaskSpec, ...]:
        """Return the factory's tasks, if only a server knows them, or its keywords change them."""
        return ()

    def check_task(self, spec: TaskSpec) -> None:  # noqa: B027 - optional
        """Raise `TaskError` if it is known ahead of a reset that `spec` can't be honoured."""

    def fingerprint(self) -> str:
        """Return a digest of the physical model, or "" if there is none."""
        return ""

    def save(self, slots: np.ndarray) -> list[bytes]:
        """Return the state of each slot."""
        raise NotImplementedError

    def load(self, states: Sequence[bytes], slots: np.ndarray) -> None:
        """Put saved states into slots that were just reset to the tasks they were saved in."""
        raise NotImplementedError

    def state_arrays(self) -> dict[str, np.ndarray]:
        """Return every slot's state as named `(n, …)` arrays, which last until the next call.

        Only a simulator whose details say `saves="arrays"` has this. Its `load` then also takes
        one row of these, packed by the codec, rounded or from another machine.
        """
        raise NotImplementedError

    def privileged_state(self) -> dict[str, np.ndarray]:
        """Return an `(n, …)` array for each privileged key."""
        raise NotImplementedError

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        """Return `(len(slots), height, width, 3)` upright uint8 images."""
        raise NotImplementedError
