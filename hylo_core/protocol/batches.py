"""The batched types: plain containers of `(n, …)` arrays, one row for each slot."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Mapping

import numpy as np

from hylo_core.protocol.errors import EnvironmentFault

REWARD_PREFIX = "reward/"  # of the `info` keys that hold what each term of the reward paid
# Among a simulator's `state_arrays`: what each term of the reward last paid, at a weight of 1.
REWARD_AMOUNTS = "reward.amounts"
# Begins the `sim_error` of an episode that the machinery lost, which says nothing of its actions.
LOST = "lost: "
# Ends the `sim_error` of a step whose simulator saw nothing wrong, and still gave a NaN.
NOT_FINITE = " is not finite"


class Layout:
    """Where each state key lies in a flat row: joined in the spec's order."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self.shapes = dict(shapes)
        self.columns: dict[str, slice] = {}
        self.size = 0
        for key, shape in shapes.items():
            self.columns[key] = slice(self.size, self.size + math.prod(shape))
            self.size += math.prod(shape)

    def join(self, state: Mapping[str, np.ndarray], rows: int) -> FlatState:
        """Copy `state` into one array, checking it against the spec."""
        found = {key: np.shape(value) for key, value in state.items()}
        expected = {key: (rows, *shape) for key, shape in self.shapes.items()}
        if found != expected:
            raise EnvironmentFault(
                f"The spec promises state of shapes {expected}, but the environment gave {found}."
            )
        flat = np.empty((rows, self.size))
        for key, columns in self.columns.items():
            flat[:, columns] = np.reshape(state[key], flat[:, columns].shape)
        return FlatState(flat, self)


class FlatState(Mapping[str, np.ndarray]):
    """State keys as views of one `(…, size)` array, so that a whole state moves in one copy."""

    __slots__ = ("flat", "layout")

    def __init__(self, flat: np.ndarray, layout: Layout) -> None:
        self.flat = flat
        self.layout = layout

    def __getitem__(self, key: str) -> np.ndarray:
        values, shape = self.flat[..., self.layout.columns[key]], self.layout.shapes[key]
        return values if len(shape) == 1 else values.reshape(self.flat.shape[:-1] + shape)

    def __iter__(self) -> Iterator[str]:
        return iter(self.layout.columns)

    def __len__(self) -> int:
        return len(self.layout.columns)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass
class BatchedObservation:
    """An `Observation` for each slot. Strings are held in arrays of dtype object."""

    state: FlatState
    images: dict[str, np.ndarray]
    instruction: np.ndarray
    time: np.ndarray
    extra: dict[str, np.ndarray]


@dataclass
class BatchedStepResult:
    """A `StepResult` for each slot. `info` always has `sim_error` and `fail_reason`."""

    observation: BatchedObservation
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    success: np.ndarray
    info: dict[str, np.ndarray]
    # False where a StepResult would say None, and the value is 0. None stands for all True.
    has_reward: np.ndarray | None = None
    has_success: np.ndarray | None = None


def objects(value: object, rows: int) -> np.ndarray:
    """Return an array of dtype object that holds `value` in every row."""
    column = np.empty(rows, object)
    column.fill(value)
    return column


def row_of(columns: Mapping[str, np.ndarray], slot: int) -> dict[str, Any]:
    """Return one slot's `info` or `extra`, with Python scalars."""
    row = {}
    for key, column in columns.items():
        row[key] = column.item(slot) if column.ndim == 1 else column[slot]
    return row


# `mask.any()` and `mask.all()` cost a microsecond each, a quarter of one slot's physics.
def any_true(mask: np.ndarray) -> bool:
    return 1 in mask.tobytes()


def all_true(mask: np.ndarray) -> bool:
    return 0 not in mask.tobytes()
