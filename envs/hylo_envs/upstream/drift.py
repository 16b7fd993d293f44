"""Holding slots still, for a simulator that can only step them all."""

from __future__ import annotations

import numpy as np

from hylo_core import CapabilityError
from hylo_core.protocol.batches import any_true


class Drift:
    """A slot that was left out of a step has moved all the same, so it needs a reset."""

    def __init__(self, name: str, batch_size: int) -> None:
        self._name, self._drifted = name, np.zeros(batch_size, bool)

    def step(self, moving: np.ndarray | None) -> None:
        if any_true(self._drifted if moving is None else moving & self._drifted):
            raise CapabilityError(
                f"{self._name} steps all its slots at once, so one that was left out of a step "
                "can't go on. Reset it."
            )
        if moving is not None:
            self._drifted |= ~moving

    def reset(self, slots: np.ndarray) -> None:
        self._drifted[slots] = False
