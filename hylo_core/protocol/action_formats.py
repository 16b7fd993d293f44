"""The vocabulary of `ActionSemantics`: gripper conventions, and the forms of a rotation."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Gripper(NamedTuple):
    """The commands that close and open a gripper. A binary one knows nothing in between."""

    closed: float
    open: float
    is_binary: bool


GRIPPERS = {
    "binary_close_positive": Gripper(1, -1, True),
    "binary_close_negative": Gripper(-1, 1, True),
    "binary_close_01": Gripper(1, 0, True),
    "continuous_close_positive": Gripper(1, -1, False),
    "continuous_open_positive": Gripper(-1, 1, False),
    "continuous_open01": Gripper(0, 1, False),
}

POSITION_LABELS = ("eef_pos/x", "eef_pos/y", "eef_pos/z")
ROTATION_LABELS = {
    "axis_angle": ("eef_rot/x", "eef_rot/y", "eef_rot/z"),
    "quat_xyzw": ("eef_rot/x", "eef_rot/y", "eef_rot/z", "eef_rot/w"),
    # The first column of the rotation matrix, then the second.
    "rot6d": tuple(f"eef_rot/{column}{row}" for column in "xy" for row in "xyz"),
}
_TINY = 1e-6


def usable_quat(values: np.ndarray) -> np.ndarray:
    """Return `(n, 4)` xyzw values that can be normalised: zeros become no rotation."""
    return np.where(_length(values) < _TINY, (0.0, 0.0, 0.0, 1.0), values)


def rot6d_to_matrix(values: np.ndarray) -> np.ndarray:
    """Return `(n, 3, 3)` rotations by Gram-Schmidt. Zero or parallel columns give no rotation."""
    x, z = values[:, :3], np.cross(values[:, :3], values[:, 3:])
    degenerate = _length(z) < _TINY
    x, z = np.where(degenerate, (1.0, 0.0, 0.0), x), np.where(degenerate, (0.0, 0.0, 1.0), z)
    x, z = x / _length(x), z / _length(z)
    return np.stack([x, np.cross(z, x), z], axis=2)


def matrix_to_rot6d(matrices: np.ndarray) -> np.ndarray:
    """Undo `rot6d_to_matrix`."""
    return np.concatenate([matrices[:, :, 0], matrices[:, :, 1]], axis=1)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=1, keepdims=True)
