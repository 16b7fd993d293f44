"""Success as the user's own function decides it: a `Predicate` of kind "callable"."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hylo_core import TaskError
from hylo_core.batch.factories import load
from hylo_core.protocol.batches import any_true
from hylo_envs.engine.task import Arrays, Outcome, Task


@dataclass(frozen=True)
class CallablePredicate:
    """A function from `(k, …)` state arrays to `(k,)` booleans. Equal refs are one predicate."""

    ref: str
    function: Callable[[Arrays], Any] = field(compare=False)

    @classmethod
    def read(cls, ref: str | None) -> CallablePredicate:
        if not ref:
            raise TaskError('A callable Predicate needs ref="package.module:function".')
        try:
            function = load(ref)
        except Exception as error:  # importing runs the user's code
            raise TaskError(f"Its success function {ref!r} can't be loaded. {error}") from error
        if not callable(function):
            raise TaskError(f"Its success ref {ref!r} must name a function, not {function!r:.80}.")
        return cls(ref, function)

    def __call__(self, state: Arrays, slots: np.ndarray) -> np.ndarray:
        rows = {key: values[slots] for key, values in state.items()}
        try:
            success = np.asarray(self.function(rows))
        except Exception as error:
            shapes = {key: (len(slots), *values.shape[1:]) for key, values in state.items()}
            raise TaskError(
                f"The success function {self.ref!r} raised {error!r}. It was given {shapes}."
            ) from error
        if success.dtype != bool or success.shape != slots.shape:
            raise TaskError(
                f"The success function {self.ref!r} must return a boolean for each row, of shape "
                f"{slots.shape}, not {success.dtype} of shape {success.shape}."
            )
        return success


class Predicates:
    """Which slots each predicate judges. The task judges the others."""

    def __init__(self, batch_size: int) -> None:
        self.masks: dict[CallablePredicate, np.ndarray] = {}  # empty while none is in use
        self.judged = np.zeros(batch_size, bool)

    def assign(self, slots: np.ndarray, predicate: CallablePredicate | None) -> None:
        if predicate is None and not self.masks:
            return
        if predicate is not None:
            self.masks.setdefault(predicate, np.zeros_like(self.judged))
        for other, mask in self.masks.items():
            mask[slots] = other == predicate
        self.masks = {other: mask for other, mask in self.masks.items() if any_true(mask)}
        self.judged[slots] = predicate is not None

    def judge(self, task: Task, state: Arrays, outcome: Outcome, among: np.ndarray | None) -> None:
        """Replace `outcome.success` in the rows `among`: slots, a mask, or None for all."""
        wanted = np.zeros_like(self.judged)
        wanted[... if among is None else among] = True
        known = state | task.privileged_state()
        outcome.success = outcome.success.copy()  # it may be an array that the task keeps
        for predicate, mask in self.masks.items():
            slots = np.flatnonzero(mask & wanted)
            if len(slots):
                outcome.success[slots] = predicate(known, slots)
