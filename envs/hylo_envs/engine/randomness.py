"""Random numbers for many episodes at once, as a hash of the episode, a stream and a counter.

There is no generator to seed or to save, and an episode's numbers don't depend on its slot.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from hylo_core import ConfigError
from hylo_core.batch.seeds import derive, unit_interval

_BLOCK = 8  # hashing this many at once costs hardly more than hashing one
_ATTEMPTS = 1000


class Random:
    """Draws with one row for each of the `(k,)` uint64 `keys`."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys = keys[:, None]
        self._hashed = 0
        self._spare = np.empty((len(keys), 0))

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: int = 0) -> np.ndarray:
        """Return values in [low, high): `(k,)` of them, or `(k, size)`.

        Bounds that are lists or tuples give one column each, as in `uniform((0, 10), (1, 11))`.
        """
        if not size and (shape := np.broadcast_shapes(np.shape(low), np.shape(high))):
            if any(isinstance(bound, np.ndarray) and bound.ndim == 1 for bound in (low, high)):
                raise ConfigError(
                    f"uniform can't tell whether bounds of shape {shape} are for the columns or "
                    f"for the slots. Give size={shape[-1]} for columns, or bounds of shape (k, 1) "
                    "for slots."
                )
            size = shape[-1]
        return self._next(size) * (np.asarray(high) - np.asarray(low)) + low

    def normal(self, size: int = 0) -> np.ndarray:
        """Return standard normal values: `(k,)` of them, or `(k, size)`."""
        radius = np.sqrt(-2.0 * np.log(1.0 - self._next(size)))
        return radius * np.cos(math.tau * self._next(size))

    def integers(self, low: int, high: int | None = None, size: int = 0) -> np.ndarray:
        """Return whole numbers from `low` to `high - 1`. With one bound, they start at 0."""
        low, high = (0, low) if high is None else (low, high)
        if (
            not (isinstance(low, int | np.integer) and isinstance(high, int | np.integer))
            or low >= high
        ):
            raise ConfigError(f"integers needs two whole numbers that rise, not {low} and {high}.")
        return (self._next(size) * (high - low)).astype(np.int64) + low

    def choice(self, options: ArrayLike, size: int = 0, p: ArrayLike | None = None) -> np.ndarray:
        """Return `(k,)` or `(k, size)` of `options`, with replacement. `p` has their weights."""
        values = np.arange(options) if isinstance(options, int) else np.asarray(options)
        weights = np.ones(len(values)) if p is None else np.asarray(p, float)
        if weights.shape != (len(values),) or not ((weights >= 0).all() and weights.sum() > 0):
            raise ConfigError("choice needs one or more options, and in p a weight for each.")
        totals = weights.cumsum()
        return values[(totals / totals[-1]).searchsorted(self._next(size), side="right")]

    def until(
        self, draw: Callable[[Random], np.ndarray], accept: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return rows of `draw(random)`, each drawn again until `accept(rows)` holds for it."""
        # A stream of its own, or later draws would depend on how long the other rows took.
        own = Random(derive(self._keys[:, 0], self._next(0).view(np.uint64)))
        rows = draw(own)
        for _ in range(_ATTEMPTS):
            refused = np.logical_not(accept(rows))
            if refused.shape != (len(rows),):
                raise ConfigError(f"accept must return one flag for each row, not {refused.shape}.")
            if not refused.any():
                return rows
            rows[refused] = draw(own)[refused]
        raise ConfigError(f"Random.until drew {_ATTEMPTS} times, and nothing was accepted.")

    def _next(self, size: int) -> np.ndarray:
        if not isinstance(size, int | np.integer) or size < 0:
            raise ConfigError(
                f"size counts the values for each slot, so it is one number, not {size}. A draw "
                "has a row for each slot anyway: size=25 gives the shape (k, 25)."
            )
        count = size or 1
        if self._spare.shape[1] < count:
            first, self._hashed = self._hashed + 1, self._hashed + max(count, _BLOCK)
            counters = np.arange(first, self._hashed + 1, dtype=np.uint64)
            self._spare = unit_interval(derive(self._keys, counters))
        values, self._spare = self._spare[:, :count], self._spare[:, count:]
        return values if size else values[:, 0]
