"""The arm of every slot: what it measures, and the joint steps that move its hand."""

import functools

import numpy as np

from hylo_envs.control.kinematics import damped_steps, jacobian_columns
from hylo_envs.physics.protocol import Physics
from hylo_envs.robots.geometry import ArmGeometry
from hylo_envs.robots.scene import ROBOT

MAX_JOINT_STEP = 0.15  # rad, which the servos turn into 2.1 rad/s
_LIMIT_MARGIN = 0.01  # rad
_CALM_GAIN = 8.0  # rad of joints for a metre of hand. More than this marks a singularity
_LONG_MOVE = 0.04  # m
_HOMING = 1.0  # of the way home for each metre or radian that the hand moves
_LEAST_DAMPING = 1e-5
_TURN_AS_LENGTH = np.array([1.0, 1.0, 1.0, 0.1, 0.1, 0.1])[:, None]  # m for each radian
_SLOWING_ZONE = 0.1  # rad before a limit
_YIELDING = np.array([1.0, 1.0, 1.0, 100.0, 100.0, 100.0])[:, None]  # a radian counts as 0.1 m


class Arm:
    """Live `(n, …)` views, in the base frame. `quat` is wxyz."""

    def __init__(self, physics: Physics, geometry: ArmGeometry) -> None:
        count, self.home = len(geometry.joints), geometry.stance[0]
        first = physics.model.joint(ROBOT + geometry.robot.joints[0])  # the others follow it
        self.angles = physics.qpos[:, first.qposadr[0] :][:, :count]
        self.speeds = physics.qvel[:, first.dofadr[0] :][:, :count]
        self.targets, self.finger_targets = (
            physics.ctrl[:, :count],
            physics.ctrl[:, count : count + 2],
        )
        self.pos, self.quat, self.vel = (
            physics.sensor(f"eef/{name}") for name in ("pos", "quat", "vel")
        )
        self._axes, self._anchors = (
            physics.data(name)[:, first.id :][:, :count] for name in ("xaxis", "xanchor")
        )
        self._low, self._high = geometry.low + _LIMIT_MARGIN, geometry.high - _LIMIT_MARGIN
        self._qpos = physics.qpos
        self._fingers = [
            physics.model.joint(ROBOT + name).qposadr[0] for name in geometry.robot.gripper
        ]
        self._closed, self._travel = (
            geometry.finger_ends[0],
            np.diff(geometry.finger_ends, axis=0)[0],
        )

    def place(self, slots: np.ndarray, angles: np.ndarray) -> None:
        """Put `slots` at rest, with their grippers open."""
        self.angles[slots] = self.targets[slots] = angles.clip(self._low, self._high)
        self._qpos[np.ix_(slots, self._fingers)] = self.finger_targets[slots] = (
            self._closed + self._travel
        )

    def opening(self) -> np.ndarray:
        """Return `(n, 1)` values, from 0 (closed) to 1 (open)."""
        left, right = (
            (self._qpos[:, column] - closed) / travel
            for column, closed, travel in zip(
                self._fingers, self._closed, self._travel, strict=True
            )
        )
        return np.minimum(np.maximum((left + right) / 2, 0), 1)[:, None]

    def drive(self, steps: np.ndarray, opening: np.ndarray) -> None:
        """Aim from the measured angles, not the last command: the observation is a Markov state."""
        wanted = self.angles + steps
        above_low = np.maximum(wanted, self._low)
        self.targets[...] = np.minimum(above_low, self._high)
        self.finger_targets[...] = self._closed + opening * self._travel

    def turn_to_point_down(self) -> np.ndarray:
        """Return `(n, 3)` turns to xyzw (1, 0, 0, 0): exact in direction, and in size if small."""
        w, x, y, z = self.quat.T
        return np.stack([w, z, -y], axis=1) * np.copysign(2.0, x)[:, None]

    def steps_for(
        self, move: np.ndarray, turn: np.ndarray, turn_yields: bool = False
    ) -> np.ndarray:
        """Return the joint steps that move the hand by `(n, 3)` metres and rotation vectors.

        Damped least squares, in which spare joints drift home while the hand moves. Damping costs
        accuracy, so only slots near a singularity or a joint limit are solved again with it.
        There, with `turn_yields`, the hand gives up its turn before its position.
        """
        # Slots come last in here, so that each NumPy call runs along them.
        twist, angles = np.concatenate([move.T, turn.T]), np.ascontiguousarray(self.angles.T)
        columns = jacobian_columns(self._axes, self._anchors, self.pos)
        size = _size(twist)
        drift = _HOMING * size * (self.home[:, None] - angles)
        steps = damped_steps(columns, twist, drift, _LEAST_DAMPING)
        # Capped, or a turn that is asked for at the same time would hide a move's singularity.
        gain = np.abs(steps).max(axis=0) / np.minimum(np.maximum(size, 1e-9), _LONG_MOVE)
        # A joint is blocked once it is at a limit, and heads further.
        room = np.where(steps > 0, self._high[:, None] - angles, angles - self._low[:, None])
        free = room > _LIMIT_MARGIN
        are_free = free.all(axis=0)
        (hard,) = ((gain > _CALM_GAIN) | ~are_free).nonzero()
        if hard.size:
            # Without a joint the arm may be singular too. Less damping than this would chatter.
            nearness = np.where(are_free[hard], gain[hard] / _CALM_GAIN - 1, 1).clip(0, 1)
            damping = (_LEAST_DAMPING + 0.25 * size[hard] * nearness) * (
                _YIELDING if turn_yields else 1
            )
            free = free[:, hard]
            columns, drift = columns[..., hard] * free[:, None], drift[:, hard] * free
            steps[:, hard] = damped_steps(columns, twist[:, hard], drift, damping)
        return shortened(steps.T, MAX_JOINT_STEP)

    def steps_towards(self, move: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """Return joint steps that bring the hand nearer to a fixed pose, and end at rest.

        `steps_for` switches between two solutions. Asked for one pose again and again, it can go
        back and forth between them. Here nothing switches: the damping grows with the way left,
        as in Levenberg-Marquardt, and a joint fades out as it nears a limit.
        """
        twist = np.concatenate([move.T, turn.T]) * _TURN_AS_LENGTH
        angles = np.ascontiguousarray(self.angles.T)
        columns = jacobian_columns(self._axes, self._anchors, self.pos) * _TURN_AS_LENGTH
        pull = functools.reduce(np.add, (columns * twist).swapaxes(0, 1))
        room = np.where(pull > 0, self._high[:, None] - angles, angles - self._low[:, None])
        free = np.sqrt((room / _SLOWING_ZONE).clip(0, 1))
        columns *= free[:, None]
        size = np.maximum(_size(twist), 1e-12)
        trial = damped_steps(columns, twist, np.zeros_like(angles), _LEAST_DAMPING + 0.25 * size)
        made = np.add.reduce(columns * trial[:, None])
        # Damping costs accuracy, so keep it only as far as the trial falls short.
        damping = _LEAST_DAMPING + 0.25 * size * (_size(twist - made) / size) ** 2
        drift = _HOMING * size * (self.home[:, None] - angles)
        steps = free * damped_steps(columns, twist, drift * free, damping)
        return shortened(steps.T, MAX_JOINT_STEP)


def _size(vectors: np.ndarray) -> np.ndarray:
    """Return the lengths of the columns."""
    return np.sqrt(functools.reduce(np.add, vectors * vectors))


def shortened(vectors: np.ndarray, limit: float) -> np.ndarray:
    """Return the rows with their direction kept, and no element beyond `limit`."""
    return vectors * (limit / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), limit))
