"""World poses, as seen from a robot's base."""

from __future__ import annotations

import numpy as np

from hylo_envs.engine.cameras import extrinsics


class BaseFrame:
    """Its methods take `(…, 3)` vectors and `(…, 4)` xyzw quaternions."""

    def __init__(self, position: np.ndarray, wxyz: np.ndarray) -> None:
        w, x, y, z = wxyz
        self._origin = np.array(position, float)
        # A row vector times this is the base's inverse times that quaternion.
        self._unturn = np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]])
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        self._axes = np.eye(3) + 2 * w * cross + 2 * cross @ cross

    def point(self, position: np.ndarray) -> np.ndarray:
        return (position - self._origin) @ self._axes

    def vector(self, direction: np.ndarray) -> np.ndarray:
        return direction @ self._axes

    def camera(self, position: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """Return the extrinsics of a camera that has this pose in the world, with OpenCV's axes."""
        return extrinsics(self.point(position), self._axes.T @ axes)

    def quat(self, xyzw: np.ndarray) -> np.ndarray:
        return xyzw @ self._unturn
