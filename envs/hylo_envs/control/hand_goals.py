"""The pose that operational-space control pulls a hand towards, from one action to the next."""

import numpy as np

from hylo_envs.control.arm import Arm
from hylo_envs.control.controllers import rotations, xyzw


class HandGoals:
    """`poses` is the task's `(n, 7)` array of positions and wxyz. Zeros mean "stay there"."""

    def __init__(self, arm: Arm, poses: np.ndarray) -> None:
        self._arm, self.poses = arm, poses

    def aim(self, move: np.ndarray, turn: np.ndarray) -> None:
        arm, decode = self._arm, rotations().decode
        if arm.must_tilt:  # aim at a pose that it can take, with position before orientation
            made = np.add.reduce(arm.jacobian() * arm.steps_towards(move, turn).T[:, None])
            move, turn = made[:3].T, made[3:].T
        quat = (decode(turn, "axis_angle") * decode(xyzw(arm.quat), "quat_xyzw")).as_quat()
        self.poses[...] = np.hstack([arm.pos + move, quat[:, 3:], quat[:, :3]])

    def pull(self) -> None:
        """Command the motors, for one physics step."""
        arm, goal = self._arm, self.poses[:, 3:]
        assert arm.dynamics
        move = (self.poses[:, :3] - arm.pos) * goal.any(axis=1, keepdims=True)
        # Twice the vector part of goal · now⁻¹, which is the turn between them while that is small.
        turn = arm.quat[:, :1] * goal[:, 1:] - goal[:, :1] * arm.quat[:, 1:]
        turn += np.linalg.cross(arm.quat[:, 1:], goal[:, 1:])
        turn *= np.copysign(2.0, np.vecdot(goal, arm.quat))[:, None]
        arm.command(arm.dynamics.torques_towards(move, turn))
