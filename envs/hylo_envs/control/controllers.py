"""The control modes: what each declares, and how it turns an arm's values into its commands.

Every mode aims from the measured state.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.action_formats import POSITION_LABELS, ROTATION_LABELS
from hylo_core.protocol.errors import unknown
from hylo_envs.control.arm import MAX_JOINT_STEP, Arm, shortened
from hylo_envs.robots.mounts import Mount
from hylo_envs.robots.revisions import Revision

CONTROL_HZ = 25
MAX_MOVE = 0.04  # m, at full scale
MAX_TURN = 0.15  # rad
MAX_JOINT_SPEED = 2.0  # rad/s
_REACH = 2.0  # m, the bound of an absolute position


class Dimension(NamedTuple):
    label: str
    max_step: float | None = None
    low: float = -1.0
    high: float = 1.0


class Controller(ABC):
    mode: ClassVar[Any]
    turns: ClassVar[bool] = False

    def __init__(self, mount: Mount, rotation_repr: str | None, revision: Revision) -> None:
        self.geometry, self.actuators = mount.geometry, mount.actuators
        self.form, self.revision = rotation_repr or "axis_angle", revision

    @abstractmethod
    def dimensions(self) -> Sequence[Dimension]:
        """Describe the arm's part of an action."""

    @abstractmethod
    def apply(self, arm: Arm, values: np.ndarray) -> None:
        """Command the arm's actuators."""

    @abstractmethod
    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        """Return what asks for a `move` of the hand, pointing down. This is for the experts."""


class JointDelta(Controller):
    mode = "joint_delta"
    max_step = MAX_JOINT_STEP  # what a 1 asks for

    @property
    def radians(self) -> Any:
        """The step that a 1 takes."""
        return MAX_JOINT_STEP

    def labels(self) -> list[str]:
        # A slash would make the joint an axis of some other component.
        return [name.replace("/", "_") for name in self.geometry.joint_names]

    def dimensions(self) -> Sequence[Dimension]:
        return [Dimension(label, self.max_step) for label in self.labels()]

    def apply(self, arm: Arm, values: np.ndarray) -> None:
        arm.drive(values * self.radians)

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        return shortened(arm.steps_for(move, _level(arm)) / self.radians, 1.0)


class JointVel(JointDelta):
    mode = "joint_vel"
    max_step = MAX_JOINT_SPEED

    @property
    def radians(self) -> Any:
        # A servo moves at its step over this time: its own lag, half of a control period, and half
        # of a physics step, because the integrator is implicit.
        return MAX_JOINT_SPEED * (
            self.actuators.lag + 0.5 / CONTROL_HZ + self.revision.timestep / 2
        )


class JointPos(JointDelta):
    mode = "joint_pos"

    def dimensions(self) -> Sequence[Dimension]:
        limits = zip(
            self.labels(), self.geometry.low.tolist(), self.geometry.high.tolist(), strict=True
        )
        return [Dimension(label, None, low, high) for label, low, high in limits]

    def apply(self, arm: Arm, values: np.ndarray) -> None:
        if self.actuators.stiffness is None:
            arm.drive(shortened(values - arm.angles, MAX_JOINT_STEP))
        else:  # the robot's own servos get just what a real robot's would
            arm.command(values)

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        steps = super().values(arm, move) * self.radians
        angles = arm.angles + steps + arm.sag(steps)
        return angles.clip(self.geometry.low, self.geometry.high)


class JointTorque(JointDelta):
    mode = "joint_torque"

    def dimensions(self) -> Sequence[Dimension]:
        limits = dict(zip(self.labels(), self.actuators.torque_limits().tolist(), strict=True))
        if unlimited := [label for label, limit in limits.items() if math.isinf(limit)]:
            raise ConfigError(
                f"joint_torque needs a limit for each torque, and {unlimited} have none. Give "
                "them an actuatorfrcrange in MJCF, or an effort in URDF."
            )
        return [Dimension(label, None, -limit, limit) for label, limit in limits.items()]

    def apply(self, arm: Arm, values: np.ndarray) -> None:
        arm.command(values)

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        assert arm.dynamics
        speeds = super().values(arm, move) * MAX_JOINT_SPEED
        torques = arm.dynamics.torques_for(0.8 * CONTROL_HZ * (speeds - arm.speeds))
        limits = self.actuators.torque_limits()
        return shortened(torques / limits, 1.0) * limits


class HandController(Controller):
    """A mode that moves the hand, by inverse kinematics or by operational-space control."""

    @property
    def max_move(self) -> float:
        return MAX_MOVE * self.geometry.stance.scale

    @abstractmethod
    def twist(self, arm: Arm, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the hand's way to go: `(n, 3)` metres, and rotation vectors."""

    def apply(self, arm: Arm, values: np.ndarray) -> None:
        arm.drive(arm.steps_for(*self.twist(arm, values), turn_yields=self.turns))


class EefDeltaPos(HandController):
    mode = "eef_delta_pos"

    def dimensions(self) -> Sequence[Dimension]:
        return [Dimension(label, self.max_move) for label in POSITION_LABELS]

    def twist(self, arm: Arm, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return values * self.max_move, _level(arm)

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        return move / self.max_move


class EefDeltaPose(EefDeltaPos):
    mode, turns = "eef_delta_pose", True

    @property
    def _unit(self) -> float | None:
        return MAX_TURN if self.form == "axis_angle" else None

    def dimensions(self) -> Sequence[Dimension]:
        turn = [Dimension(label, self._unit) for label in ROTATION_LABELS[self.form]]
        return [*super().dimensions(), *turn]

    def twist(self, arm: Arm, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turn = values[:, 3:]
        turn = turn * self._unit if self._unit else rotations().decode(turn, self.form).as_rotvec()
        return values[:, :3] * self.max_move, shortened(turn, MAX_TURN)

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        turn = rotations().encode(rotations().decode(_level(arm), "axis_angle"), self.form)
        return np.concatenate([move / self.max_move, turn / (self._unit or 1)], axis=1)


class EefAbsPose(HandController):
    mode, turns = "eef_abs_pose", True

    def dimensions(self) -> Sequence[Dimension]:
        bound = math.pi if self.form == "axis_angle" else 1.0
        return [
            *(Dimension(label, None, -_REACH, _REACH) for label in POSITION_LABELS),
            *(Dimension(label, None, -bound, bound) for label in ROTATION_LABELS[self.form]),
        ]

    def twist(self, arm: Arm, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        now = rotations().decode(xyzw(arm.quat), "quat_xyzw")
        turn = (rotations().decode(values[:, 3:], self.form) * now.inv()).as_rotvec()
        return shortened(values[:, :3] - arm.pos, self.max_move), shortened(turn, MAX_TURN)

    def apply(self, arm: Arm, values: np.ndarray) -> None:
        if self.revision.settles:
            arm.drive(arm.steps_towards(*self.twist(arm, values)))
        else:
            super().apply(arm, values)

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        down = rotations().decode(np.tile([1.0, 0, 0, 0], (len(move), 1)), "quat_xyzw")
        return np.concatenate([arm.pos + move, rotations().encode(down, self.form)], axis=1)


CONTROLLERS: dict[str, type[Controller]] = {
    kind.mode: kind
    for kind in (JointPos, JointDelta, JointVel, JointTorque, EefDeltaPos, EefDeltaPose, EefAbsPose)
}


def choose_controller(mode: str, rotation_repr: str | None) -> type[Controller]:
    if mode not in list(CONTROLLERS):
        raise ConfigError(unknown("control_mode", mode, CONTROLLERS))
    if rotation_repr is not None:
        if rotation_repr not in list(ROTATION_LABELS):
            raise ConfigError(unknown("rotation_repr", rotation_repr, ROTATION_LABELS))
        if not CONTROLLERS[mode].turns:
            raise ConfigError(
                f"{mode} has no rotation. rotation_repr is for eef_delta_pose and eef_abs_pose."
            )
    return CONTROLLERS[mode]


def xyzw(wxyz: np.ndarray) -> np.ndarray:
    return wxyz.take((1, 2, 3, 0), axis=1)


def _level(arm: Arm) -> np.ndarray:
    return shortened(arm.turn_to_point_down(), MAX_TURN)


def rotations() -> Any:
    from hylo_core.formats import rotations

    return rotations
