"""Bringing a rotation within an action's bounds. Clipping its values would change its axis."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from hylo_core.protocol.action_formats import ROTATION_LABELS
from hylo_core.protocol.contracts import BoxSpace


class RotationBounds(NamedTuple):
    columns: list[int]
    limits: np.ndarray  # of each column, to either side of zero
    radians: np.ndarray | None  # for a 1 in each column, if it is an absolute rotation vector

    @classmethod
    def of(cls, space: BoxSpace) -> list[RotationBounds]:
        """Return one for each hand's rotation, unless that may not shrink towards zero."""
        semantics, found = space.semantics, []
        labels = semantics and ROTATION_LABELS.get(semantics.rotation_repr or "")
        if not (semantics and labels) or len(space.shape) != 1:
            return []
        names, steps = semantics.dim_labels, semantics.max_step or (None,) * len(space.low)
        form = semantics.control_mode, semantics.rotation_repr
        for hand in [name[: -len(labels[0])] for name in names if name.endswith(labels[0])]:
            if not {hand + label for label in labels} <= set(names):
                continue
            columns = [names.index(hand + label) for label in labels]
            limits = np.array([min(-space.low[each], space.high[each]) for each in columns])
            radians = np.array([steps[each] or 1.0 for each in columns])
            if limits.min() > 0:
                is_absolute = form == ("eef_abs_pose", "axis_angle")
                found.append(cls(columns, limits, radians if is_absolute else None))
        return found

    def fit(self, actions: np.ndarray) -> np.ndarray:
        """Return the rotation's columns. An orientation is kept, and so is a turn's axis."""
        values = actions[:, self.columns]
        if self.radians is not None:
            outside = (np.abs(values) > self.limits).any(axis=1)
            angles = np.hypot.reduce(values[outside] * self.radians, axis=1, keepdims=True)
            within_a_half_turn = (angles + math.pi) % math.tau - math.pi
            values[outside] *= within_a_half_turn / angles
        excess = (np.abs(values) / self.limits).max(axis=1, keepdims=True)
        return (values / np.maximum(excess, 1)).clip(-self.limits, self.limits)
