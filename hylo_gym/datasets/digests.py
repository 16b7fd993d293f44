"""A 32-bit digest of each state key, of the reward and of the ending, for every slot at once.

Recordings hold these, so the arithmetic is part of their format.
"""

import numpy as np

from hylo_core import BatchedObservation, BatchedStepResult, Layout
from hylo_core.batch.seeds import derive, stream

_HALF = np.array(32, np.uint64)


class Digests:
    def __init__(self, layout: Layout) -> None:
        keys = {key: where for key, where in layout.columns.items() if where.stop > where.start}
        self.names = (*keys, "the reward", "the ending")
        self._starts = np.array([*(where.start for where in keys.values()), layout.size])
        numbers = np.arange(layout.size + 1, dtype=np.uint64)
        self._factors = derive(stream("digest"), numbers) | np.uint64(1)

    def of_reset(self, observation: BatchedObservation) -> np.ndarray:
        flat = observation.state.flat
        return self._hash(flat, np.zeros(len(flat)), 0)

    def of_step(self, result: BatchedStepResult) -> np.ndarray:
        flags = (result.terminated, result.truncated, result.success)
        terminated, truncated, success = (flag.view(np.uint8) for flag in flags)
        ending = terminated + 2 * truncated + 4 * success
        return self._hash(result.observation.state.flat, result.reward, ending)

    def _hash(self, flat: np.ndarray, reward: np.ndarray, ending: np.ndarray | int) -> np.ndarray:
        """Multiply and shift. The fold comes first, or two changes of sign would cancel."""
        bits = np.concatenate([flat, reward[:, None]], axis=1, dtype=np.float64).view(np.uint64)
        bits ^= bits >> _HALF
        bits *= self._factors
        digests = np.empty((len(flat), len(self.names)), "<u4")
        digests[:, :-1] = np.add.reduceat(bits, self._starts, axis=1) >> _HALF
        digests[:, -1] = ending
        return digests
