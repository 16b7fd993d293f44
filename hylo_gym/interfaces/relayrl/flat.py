"""The values of a Gymnasium space as flat rows of one dtype, and those rows as bytes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from hylo_core import ConfigError

type Space = spaces.Space[Any]


class FlatSpace:
    """Joins a space's arrays in the space's order. A discrete value stays one integer."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.leaves = [leaf for leaf, _ in _leaves(space)]
        self._paths = [path for _, path in _leaves(space)]
        self._sizes = [math.prod(leaf.shape) for leaf in self.leaves]
        self.size = sum(self._sizes)
        self.dtype = np.result_type(*(leaf.dtype for leaf in self.leaves))

    def flatten(self, values: Any, count: int) -> np.ndarray:
        """Return a new `(count, size)` array, from a batch of values or from a lone one."""
        parts = []
        for path, size in zip(self._paths, self._sizes, strict=True):
            part = values
            for key in path:
                part = part[key]
            parts.append(np.reshape(part, (count, size)))
        return np.concatenate(parts, axis=1, dtype=self.dtype, casting="unsafe")

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """Return each leaf's columns of `rows`."""
        return np.split(rows, np.cumsum(self._sizes[:-1], dtype=int), axis=-1)

    def unflatten(self, rows: np.ndarray) -> Any:
        """Undo `flatten` into new arrays, for a batch of rows or for a lone one."""
        return _build(self.space, iter(self.split(rows)))


def row_bytes(rows: np.ndarray) -> list[bytes]:
    """Return the bytes of each row, in one NumPy call."""
    return np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}")[:, 0].tolist()


def _leaves(space: Space, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, child in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(child, (*path, key))
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield space, path
    else:
        raise ConfigError(
            f"{space} has no fixed size in bytes. Wrap the env so that its spaces hold only Box, "
            "Discrete, MultiDiscrete and MultiBinary, alone or in a Dict or a Tuple."
        )


def _build(space: Any, parts: Iterator[np.ndarray]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _build(child, parts) for key, child in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_build(child, parts) for child in space)
    part = next(parts)
    return part.astype(space.dtype).reshape(part.shape[:-1] + space.shape)[()]
