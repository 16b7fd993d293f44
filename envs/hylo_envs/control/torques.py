"""Torques for an arm's motors, from its dynamics: in joint space, and in the hand's."""

import weakref
from typing import TYPE_CHECKING

import numpy as np

from hylo_envs.physics.protocol import Physics
from hylo_envs.robots.actuators import SERVO_FREQUENCY

if TYPE_CHECKING:
    from hylo_envs.control.arm import Arm

_POSTURE_FREQUENCY = 4.0  # rad/s, at which the spare joints go home
_DAMPING, _TILT_DAMPING = 1e-3, 0.1  # of the hand's mobility, which singular poses would divide by


class Dynamics:
    def __init__(self, physics: Physics, arm: Arm) -> None:
        model, self._sparse = physics.model, physics.data("M")
        self._arm: Arm = weakref.proxy(arm)  # a cycle would keep a dropped env's memory
        dofs = range(arm.dofs.start, arm.dofs.stop)
        where = {
            (row, model.M_colind[index]): index
            for row in dofs
            for index in range(model.M_rowadr[row], model.M_rowadr[row] + model.M_rownnz[row])
        }
        self._entries = np.array([[where[max(i, j), min(i, j)] for j in dofs] for i in dofs])

    def inertia(self) -> np.ndarray:
        """Return the `(n, joints, joints)` mass matrices."""
        return self._sparse.take(self._entries, axis=1)

    def torques_for(self, accelerations: np.ndarray) -> np.ndarray:
        return np.matvec(self.inertia(), accelerations) + self._arm.load()

    def torques_towards(self, move: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """Operational-space control (Khatib, 1987): the hand is a critically damped spring.

        It is `(n, 3)` metres and rotation vectors from rest.
        """
        arm, inertia = self._arm, self.inertia()
        jacobian = np.ascontiguousarray(arm.jacobian().transpose(2, 1, 0))
        wanted = _spring(np.hstack([move, turn]), np.matvec(jacobian, arm.speeds), SERVO_FREQUENCY)
        posture = _spring(arm.home - arm.angles, arm.speeds, _POSTURE_FREQUENCY)
        mobility = jacobian @ np.linalg.solve(inertia, jacobian.mT)
        diagonal = mobility.reshape(len(mobility), -1)[:, ::7]
        diagonal[:, :3] *= 1 + _DAMPING
        diagonal[:, 3:] *= 1 + (_TILT_DAMPING if arm.must_tilt else _DAMPING)
        diagonal += 1e-9
        wrench = np.linalg.solve(mobility, (wanted - np.matvec(jacobian, posture))[..., None])
        return np.vecmat(wrench[..., 0], jacobian) + np.matvec(inertia, posture) + arm.load()


def _spring(way: np.ndarray, speed: np.ndarray, frequency: float) -> np.ndarray:
    return frequency**2 * way - 2 * frequency * speed
