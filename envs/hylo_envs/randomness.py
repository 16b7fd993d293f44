"""Random numbers for many episodes at once, as a hash of the episode, a stream and a counter.

There is no generator to seed or to save, and an episode's numbers don't depend on its slot.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from hylo_core.seeds import derive, unit_interval

_BLOCK = 8  # hashing this many at once costs hardly more than hashing one


class Random:
    """Draws with one row for each of the `(k,)` uint64 `keys`."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys = keys[:, None]
        self._hashed = 0
        self._spare = np.empty((len(keys), 0))

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: int = 0) -> np.ndarray:
        """Return values in [low, high): `(k,)` of them, or `(k, size)`."""
        return self._next(size) * np.subtract(high, low) + low

    def normal(self, size: int = 0) -> np.ndarray:
        """Return standard normal values: `(k,)` of them, or `(k, size)`."""
        radius = np.sqrt(-2.0 * np.log(1.0 - self._next(size)))
        return radius * np.cos(math.tau * self._next(size))

    def _next(self, size: int) -> np.ndarray:
        count = size or 1
        if self._spare.shape[1] < count:
            first, self._hashed = self._hashed + 1, self._hashed + max(count, _BLOCK)
            counters = np.arange(first, self._hashed + 1, dtype=np.uint64)
            self._spare = unit_interval(derive(self._keys, counters))
        values, self._spare = self._spare[:, :count], self._spare[:, count:]
        return values if size else values[:, 0]
