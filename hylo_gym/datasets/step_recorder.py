"""Keeps the actions and digests of each slot's running episode."""

import numpy as np

from hylo_core import BatchedObservation, BatchedStepResult, Episodes
from hylo_gym.datasets.digests import Digests
from hylo_gym.datasets.file import step_type


class StepRecorder:
    """A Watcher of `batch`. An episode's first row is its reset, whose action is zero."""

    def __init__(self, batch: Episodes) -> None:
        self._batch, self._digests = batch, Digests(batch.layout)
        self._type = step_type(batch.spec().action.shape, len(self._digests.names))
        self._latest = np.zeros(batch.batch_size, self._type)
        self._slots = np.arange(batch.batch_size)
        # Opaque rows: NumPy copies those whole, and records field by field.
        self._rows = np.zeros((batch.batch_size, 16), f"V{self._type.itemsize}")
        batch.watchers.append(self)

    def began(self, slots: np.ndarray, observation: BatchedObservation) -> None:
        first = np.zeros(len(slots), self._type)
        first["digests"] = self._digests.of_reset(observation)
        self._rows[slots, 0] = first.view(self._rows.dtype)

    def stepped(
        self, actions: np.ndarray, moving: np.ndarray | None, result: BatchedStepResult
    ) -> None:
        steps = self._batch.steps
        if steps.max() >= self._rows.shape[1]:
            kept, (slots, length) = self._rows, self._rows.shape
            self._rows = np.empty((slots, 2 * length), kept.dtype)  # untouched pages cost nothing
            self._rows[:, :length] = kept
        self._latest["action"], self._latest["digests"] = actions, self._digests.of_step(result)
        moved = slice(None) if moving is None else moving
        self._rows[self._slots[moved], steps[moved]] = self._latest.view(self._rows.dtype)[moved]

    def cut(self, slots: np.ndarray) -> np.ndarray:
        """Return the rows of the episodes in `slots`, one after another."""
        ends = zip(slots.tolist(), self._batch.steps[slots].tolist(), strict=True)
        data = b"".join([self._rows[slot, : last + 1].tobytes() for slot, last in ends])
        return np.frombuffer(data, self._type)
