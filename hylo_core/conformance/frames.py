"""What an environment reported at one instant, in one form for single envs and for batches."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hylo_core.conformance.report import ViolationError
from hylo_core.protocol.batches import BatchedObservation, BatchedStepResult
from hylo_core.protocol.contracts import Contract, Observation, StepResult


@dataclass
class Frame:
    """A copy of a reset's or a step's result. Other `info` is left out: it may hold timings."""

    state: dict[str, np.ndarray]
    images: dict[str, np.ndarray]
    instruction: str | None
    time: float
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    success: bool = False
    sim_error: str = ""
    fail_reason: str = ""

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated

    def values(self) -> Iterator[tuple[str, Any]]:
        """Yield every value, with the name that a message gives it."""
        for name, value in vars(self).items():
            if isinstance(value, dict):
                yield from ((f"{name}[{key!r}]", part) for key, part in value.items())
            else:
                yield name, value

    def non_finite(self) -> list[str]:
        """Return the names of the values that hold a NaN or an infinity."""
        arrays = ((name, np.asarray(value)) for name, value in self.values())
        return [name for name, x in arrays if x.dtype.kind == "f" and not np.isfinite(x).all()]


def read_reset(observation: Any, slot: int | None = None) -> Frame:
    """Copy an Observation or, given a `slot`, that row of a BatchedObservation."""
    _expect(observation, Observation if slot is None else BatchedObservation)
    return Frame(
        {key: np.array(_row(values, slot)) for key, values in observation.state.items()},
        {name: np.array(_row(values, slot)) for name, values in observation.images.items()},
        _row(observation.instruction, slot),
        float(_row(observation.time, slot)),
    )


def read_step(result: Any, slot: int | None = None) -> Frame:
    """Copy a StepResult or, given a `slot`, that row of a BatchedStepResult."""
    _expect(result, StepResult if slot is None else BatchedStepResult)
    frame = read_reset(result.observation, slot)
    frame.reward = float(_row(result.reward, slot) or 0.0)
    for flag in ("terminated", "truncated", "success"):
        setattr(frame, flag, bool(_row(getattr(result, flag), slot)))
    for key in ("sim_error", "fail_reason"):
        if key in result.info:
            setattr(frame, key, str(_row(result.info[key], slot) or ""))
    return frame


def read_mapping(columns: Any, slot: int | None) -> dict[str, Any]:
    """Copy a privileged state, or one row of a batch's."""
    _expect(columns, Mapping)
    return {key: copy.deepcopy(_row(values, slot)) for key, values in columns.items()}


def difference(first: Sequence[Frame], second: Sequence[Frame]) -> str:
    """Say where two runs first differ in their bytes, or return "" if they don't."""
    for step, frames in enumerate(zip(first, second)):
        one, other = (dict(frame.values()) for frame in frames)
        for name in {**one, **other}:
            if _bytes(one.get(name)) != _bytes(other.get(name)):
                values = " against ".join(_brief(side.get(name)) for side in (one, other))
                return f"{name} differs{f' at step {step}' if step else ''}: {values}"
    if len(first) != len(second):
        return f"one run has {len(first) - 1} steps and the other {len(second) - 1}"
    return ""


def _row(values: Any, slot: int | None) -> Any:
    return values if slot is None else values[slot]


def _bytes(value: Any) -> object:
    array = np.asarray(value)
    return (array.dtype, array.shape, array.tobytes()) if array.dtype.kind in "biuf" else value


def _brief(value: Any) -> str:
    return f"{np.asarray(value).tolist()!r:.80}"


def _expect(value: Any, kind: type) -> None:
    is_alike = issubclass(kind, Contract) and isinstance(kind.adopt(value), kind)
    if not (is_alike or isinstance(value, kind)):
        raise ViolationError(
            f"Expected {kind.__name__}, but the environment returned {value!r:.80}.",
            f"Return {kind.__name__}, as the protocols in hylo_core.protocol.interfaces declare.",
        )
