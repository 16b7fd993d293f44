"""The arm of every slot: what it measures, and the joint steps that move its hand."""

import functools

import numpy as np

from hylo_envs.control.fingers import Fingers, control_columns
from hylo_envs.control.kinematics import damped_steps, jacobian_columns
from hylo_envs.control.torques import Dynamics
from hylo_envs.physics.protocol import Physics
from hylo_envs.robots.mounts import Mount

MAX_JOINT_STEP = 0.15  # rad, which the servos turn into 2.1 rad/s
_CREEP = 0.002  # rad. A smaller step gets only a share of the push that overcomes dry friction
_LIMIT_MARGIN = 0.01  # rad
_CALM_GAIN = 8.0  # rad of joints for a metre of hand. More than this marks a singularity
_LONG_MOVE = 0.04  # m
_HOMING = 1.0  # of the way home for each metre or radian that the hand moves
_LEAST_DAMPING, _POSITION_DAMPING = 1e-5, 4e-4
_TURN_AS_LENGTH = np.array([1.0, 1.0, 1.0, 0.1, 0.1, 0.1])[:, None]  # m for each radian
_SLOWING_ZONE = 0.1  # rad before a limit
_YIELDING = np.array([1.0, 1.0, 1.0, 100.0, 100.0, 100.0])[:, None]  # a radian counts as 0.1 m


class Arm:
    """Live `(n, …)` views, in the base frame. `quat` is wxyz."""

    def __init__(self, physics: Physics, mount: Mount) -> None:
        geometry, self.actuators = mount.geometry, mount.actuators
        count, self.home, self.scale = (
            len(geometry.joints),
            geometry.stance.home,
            geometry.stance.scale,
        )
        self.must_tilt = geometry.stance.must_tilt
        first = physics.model.joint(mount.prefix + geometry.joint_names[0])  # the others follow it
        self.dofs = slice(first.dofadr[0], first.dofadr[0] + count)
        self.angles = physics.qpos[:, first.qposadr[0] :][:, :count]
        self.speeds = physics.qvel[:, self.dofs]
        self.pos, self.quat, self.vel = (
            physics.sensor(mount.named(f"eef/{name}")) for name in ("pos", "quat", "vel")
        )
        self.fingers = Fingers(physics, mount) if geometry.gripper else None
        self._axes, self._anchors = (
            physics.data(name)[:, first.id :][:, :count] for name in ("xaxis", "xanchor")
        )
        self._low, self._high = geometry.low + _LIMIT_MARGIN, geometry.high - _LIMIT_MARGIN
        self._ctrl, self._friction = physics.ctrl, physics.model.dof_frictionloss[self.dofs]
        self._columns = control_columns(physics, mount.prefix, self.actuators.arm)
        if self.actuators.are_motors or self.actuators.stiffness is not None:
            self._bias, self._lift = (
                physics.data(name)[:, self.dofs] for name in ("qfrc_bias", "qfrc_gravcomp")
            )
        self.dynamics = Dynamics(physics, self) if self.actuators.are_motors else None

    def place(self, slots: np.ndarray, angles: np.ndarray) -> None:
        """Put `slots` at rest, with their grippers open."""
        self.angles[slots] = angles.clip(self._low, self._high)
        if not self.actuators.are_motors:
            columns = np.arange(self._ctrl.shape[1])[self._columns]
            self._ctrl[np.ix_(slots, columns)] = self.angles[slots] * self.actuators.per_unit
        if self.fingers:
            self.fingers.place(slots)

    @property
    def targets(self) -> np.ndarray:
        """The last commands: radians for servos, and newton metres for motors."""
        return self._ctrl[:, self._columns] / self.actuators.per_unit

    def command(self, targets: np.ndarray) -> None:
        self._ctrl[:, self._columns] = targets * self.actuators.per_unit

    def load(self) -> np.ndarray:
        """Return the torques that hold the arm against its weight and its own motion."""
        return self._bias - self._lift

    def sag(self, steps: np.ndarray) -> np.ndarray | float:
        """Return the radians by which that load, and dry friction, hold the servos back."""
        if (stiffness := self.actuators.stiffness) is None:
            return 0.0
        return (self.load() + self._friction * (steps / _CREEP).clip(-1, 1)) / stiffness

    def drive(self, steps: np.ndarray) -> None:
        """Aim from the measured angles, not the last command: the observation is a Markov state."""
        wanted = np.minimum(np.maximum(self.angles + steps, self._low), self._high)
        if self.actuators.stiffness is None:
            self._ctrl[:, self._columns] = wanted
        else:  # without the sag, the arm would sink a little further on every step
            self.command(wanted + self.sag(steps))

    def jacobian(self) -> np.ndarray:
        """Return `(joints, 6, n)` twists of the hand, in metres and radians."""
        return jacobian_columns(self._axes, self._anchors, self.pos)

    def _at_full_scale(self, move: np.ndarray, turn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a twist and the Jacobian with slots last, so each NumPy call runs along them."""
        twist, columns = np.concatenate([move.T, turn.T]), self.jacobian()
        if self.scale != 1:
            twist[:3] /= self.scale
            columns[:, :3] /= self.scale
        return twist, columns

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
        if self.must_tilt:
            return self.steps_towards(move, turn)
        (twist, columns), angles = (
            self._at_full_scale(move, turn),
            np.ascontiguousarray(self.angles.T),
        )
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
        return shortened(steps.T, MAX_JOINT_STEP) * self.actuators.pace

    def steps_towards(self, move: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """Return joint steps that bring the hand nearer to a fixed pose, and end at rest.

        `steps_for` switches between two solutions. Asked for one pose again and again, it can go
        back and forth between them. Here nothing switches: the damping grows with the way left,
        as in Levenberg-Marquardt, and a joint fades out as it nears a limit.
        """
        twist, columns = (each * _TURN_AS_LENGTH for each in self._at_full_scale(move, turn))
        angles = np.ascontiguousarray(self.angles.T)
        pull = functools.reduce(np.add, (columns * twist).swapaxes(0, 1))
        room = np.where(pull > 0, self._high[:, None] - angles, angles - self._low[:, None])
        free = np.sqrt((room / _SLOWING_ZONE).clip(0, 1))
        unscaled, columns = columns, columns * free[:, None]
        size = np.maximum(_size(twist), 1e-12)
        trial = damped_steps(columns, twist, np.zeros_like(angles), _LEAST_DAMPING + 0.25 * size)
        made = np.add.reduce(columns * trial[:, None])
        # Damping costs accuracy, so keep it only as far as the trial falls short.
        damping = _LEAST_DAMPING + 0.25 * size * (_size(twist - made) / size) ** 2
        drift = _HOMING * size * (self.home[:, None] - angles)
        steps = free * damped_steps(columns, twist, drift * free, damping)
        if self.must_tilt:
            steps = self._with_position_first(steps, unscaled[:, :3], twist[:3], angles)
        return shortened(steps.T, MAX_JOINT_STEP) * self.actuators.pace

    def _with_position_first(
        self, steps: np.ndarray, columns: np.ndarray, move: np.ndarray, angles: np.ndarray
    ) -> np.ndarray:
        """Make up what a turn has cost the move, with the joints that are clear of their limits."""
        low, high = self._low[:, None] - angles, self._high[:, None] - angles
        steps, free = (
            steps.clip(low, high),
            np.sqrt((np.minimum(high, -low) / _SLOWING_ZONE).clip(0, 1)),
        )
        left = move - np.add.reduce(columns * steps[:, None])
        more = damped_steps(columns * free[:, None], left, np.zeros_like(steps), _POSITION_DAMPING)
        return steps + free * more


def _size(vectors: np.ndarray) -> np.ndarray:
    """Return the lengths of the columns."""
    return np.sqrt(functools.reduce(np.add, vectors * vectors))


def shortened(vectors: np.ndarray, limit: float) -> np.ndarray:
    """Return the rows with their direction kept, and no element beyond `limit`."""
    return vectors * (limit / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), limit))
