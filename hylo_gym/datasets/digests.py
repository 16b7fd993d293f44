"""What it takes to play an episode again and compare: its actions, and digests of what followed.

There is a 32-bit digest of each state key, of the reward and of the ending. Format 1 stores these,
so the arithmetic is part of that format.
"""

from typing import NamedTuple

import numpy as np

from hylo_core import Layout
from hylo_core.batch.seeds import derive, stream
from hylo_gym.rollouts.episode_table import Episode

_HALF = np.array(32, np.uint64)


class Script(NamedTuple):
    """Each array has a row for the reset, and one for each step."""

    episode: Episode
    actions: np.ndarray
    digests: np.ndarray


class Digests:
    """`precision` is the dtype to which observations are rounded first."""

    def __init__(self, layout: Layout, precision: type[np.floating]) -> None:
        keys = {key: where for key, where in layout.columns.items() if where.stop > where.start}
        self.names, self._precision = (*keys, "the reward", "the ending"), precision
        self._starts = np.array([*(where.start for where in keys.values()), layout.size])
        numbers = np.arange(layout.size + 1, dtype=np.uint64)
        self._factors = derive(stream("digest"), numbers) | np.uint64(1)

    def __call__(
        self, flat: np.ndarray, reward: np.ndarray, ending: np.ndarray | int
    ) -> np.ndarray:
        """Multiply and shift. The fold comes first, or two changes of sign would cancel."""
        values = [flat[:, : self._starts[-1]].astype(self._precision), reward[:, None]]
        bits = np.concatenate(values, axis=1, dtype=np.float64).view(np.uint64)
        bits ^= bits >> _HALF
        bits *= self._factors
        digests = np.empty((len(flat), len(self.names)), "<u4")
        digests[:, :-1] = np.add.reduceat(bits, self._starts, axis=1) >> _HALF
        digests[:, -1] = ending
        return digests
