"""Reading actions from bytes. Every check comes before any env moves."""

import functools
import operator
from collections.abc import Sequence
from typing import Any
from uuid import UUID

import numpy as np
from gymnasium import spaces

from hylo_core import ActionError
from hylo_gym.interfaces.relayrl.flat import FlatSpace, Space

Bytes = bytes | bytearray | memoryview


class FlatActions(FlatSpace):
    def __init__(self, space: Space) -> None:
        super().__init__(space)
        self.nbytes = self.size * self.dtype.itemsize
        # For each value: its first choice and how many there are, or 0 if it is continuous.
        self._first, self._choices = np.hstack([_choices_of(leaf) for leaf in self.leaves])
        self.is_discrete = bool(self._choices.all())
        self.dim = int(self._choices.sum()) if self.is_discrete else self.size

    def read(self, actions: Sequence[Bytes], uuids: Sequence[UUID]) -> np.ndarray:
        """Return a checked row for each of `actions`."""
        for action, uuid in zip(actions, uuids, strict=True):
            is_bytes = isinstance(action, Bytes)
            count = action.nbytes if isinstance(action, memoryview) else is_bytes and len(action)
            if count != self.nbytes:
                found = f"{count} bytes" if is_bytes else f"of type {type(action).__name__}"
                raise ActionError(
                    f"The action for {uuid} is {found}, but {self.nbytes} bytes were expected: "
                    f"{self.size} x {self.dtype}. Use np.asarray(action, handle.action_dtype)"
                    ".tobytes(). No env has moved."
                )
        rows = np.frombuffer(b"".join(actions), self.dtype).reshape(len(actions), self.size)
        self._check(rows, uuids)
        return rows

    def rows_from_policy(self, actions: Any, uuids: Sequence[UUID]) -> np.ndarray:
        """Return a policy's actions as rows, unless reshaping or casting would change them."""
        parts = []
        for leaf, path in zip(self.leaves, self._paths, strict=True):
            try:
                part = np.asarray(functools.reduce(operator.getitem, path, actions), np.float64)
            except LookupError, TypeError, ValueError:
                raise ActionError(
                    f"The policy must return a batch of {self.space}, not {actions!r:.80}."
                ) from None
            shape = (len(uuids), *leaf.shape)
            # Only axes of length 1 may differ: reshaping any others would mix the envs' actions.
            if part.squeeze().shape != tuple(length for length in shape if length != 1):
                raise ActionError(f"The policy must return shape {shape}, not {part.shape}.")
            parts.append(part.reshape(len(uuids), -1))
        rows = np.concatenate(parts, axis=1)
        self._check(rows, uuids)
        return rows.astype(self.dtype)

    def _check(self, rows: np.ndarray, uuids: Sequence[UUID]) -> None:
        # A SyncVectorEnv would find a bad action only after stepping the envs before it.
        valid = np.isfinite(rows)
        if self._choices.any():
            is_choice = (rows >= self._first) & (rows < self._first + self._choices)
            valid &= (is_choice & (rows == np.floor(rows))) | (self._choices == 0)
        if not valid.all():
            slot, column = np.argwhere(~valid)[0].tolist()
            first, choices = self._first[column], self._choices[column]
            wanted = f"an integer from {first} to {first + choices - 1}" if choices else "finite"
            raise ActionError(
                f"Value {column} of the action for {uuids[slot]} is {rows[slot, column]}, but it "
                f"must be {wanted}. No env has moved."
            )


def _choices_of(leaf: Any) -> np.ndarray:
    first, choices = 0, 0
    if isinstance(leaf, spaces.MultiBinary):
        choices = 2
    elif not isinstance(leaf, spaces.Box):
        first, choices = leaf.start, leaf.n if isinstance(leaf, spaces.Discrete) else leaf.nvec
    return np.array([np.broadcast_to(part, leaf.shape).ravel() for part in (first, choices)], int)
