"""A reward as a sum of named terms, with weights that differ from slot to slot."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Term:
    """A term that pays `weight` times its value, on every step."""

    weight: float


class Gain(Term):
    """A term that pays `weight` times the rise in its value since the last step.

    What it paid is taken back when the value falls again, so no policy can farm it by dawdling.
    """


class RewardSum:
    """The terms of a whole batch. Each array has a row for each slot and a column for each term."""

    def __init__(self, terms: Mapping[str, Term], batch_size: int) -> None:
        shape = (batch_size, len(terms))
        self.weights = np.zeros(shape, order="F")
        self.baselines = np.zeros(shape, order="F")  # a Gain's last value; 0 for other terms
        self.amounts = np.zeros(shape, order="F")  # what each last paid, at a weight of 1
        self.paid = np.zeros(shape, order="F")
        self._values = np.zeros(shape, order="F")
        self._is_gain = np.zeros(shape, order="F")
        self._is_gain[:] = [isinstance(term, Gain) for term in terms.values()]
        self._value_columns = dict(zip(terms, self._values.T, strict=True))
        # At least two, so that their sum is a new array.
        self._addends = [*self.paid.T, *np.zeros((max(0, 2 - len(terms)), batch_size))]

    def begin(self, slots: np.ndarray, values: Mapping[str, np.ndarray | float]) -> None:
        """Take the values at a reset as the baselines of `slots`."""
        self._collect(values)
        self.baselines[slots] = (self._values * self._is_gain)[slots]

    def pay(self, values: Mapping[str, np.ndarray | float]) -> np.ndarray:
        """Return one step's `(n,)` rewards."""
        self._collect(values)
        np.multiply(
            np.subtract(self._values, self.baselines, self.amounts), self.weights, self.paid
        )
        np.multiply(self._values, self._is_gain, self.baselines)
        # Term by term: the order in which `paid.sum(1)` adds depends on the batch size.
        return functools.reduce(np.add, self._addends)

    def _collect(self, values: Mapping[str, np.ndarray | float]) -> None:
        for name, column in self._value_columns.items():
            column[...] = values[name]
