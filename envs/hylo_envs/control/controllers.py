"""The control modes: what each declares, and how it turns actions into joint steps.

An action is the arm's values, then `gripper`. Every mode aims from the measured state.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hylo_core import ActionSemantics, BoxSpace, ConfigError
from hylo_core.protocol.action_formats import POSITION_LABELS, ROTATION_LABELS
from hylo_core.protocol.errors import unknown
from hylo_envs.control.servos import MAX_JOINT_STEP, Arm, shortened
from hylo_envs.robots.geometry import ArmGeometry
from hylo_envs.robots.revisions import Revision
from hylo_envs.robots.scene import SERVO_LAG

CONTROL_HZ = 25
MAX_MOVE = 0.04  # m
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

    def __init__(
        self, geometry: ArmGeometry, rotation_repr: str | None, revision: Revision
    ) -> None:
        self.geometry, self.form, self.revision = geometry, rotation_repr or "axis_angle", revision

    @abstractmethod
    def dimensions(self) -> Sequence[Dimension]:
        """Describe the arm's part of an action."""

    @abstractmethod
    def steps(self, arm: Arm, values: np.ndarray) -> np.ndarray:
        """Return `(n, joints)` radians from the measured angles."""

    @abstractmethod
    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        """Return what asks for a `move` of the hand, pointing down. This is for the experts."""

    def space(self) -> BoxSpace:
        labels, max_step, low, high = zip(*self.dimensions(), Dimension("gripper"), strict=True)
        semantics = ActionSemantics(
            control_mode=self.mode,
            rotation_repr=self.form if self.turns else None,
            gripper="continuous_open_positive",
            dim_labels=labels,
            max_step=max_step if any(max_step) else None,
        )
        return BoxSpace(shape=(len(labels),), low=low, high=high, semantics=semantics)


class JointDelta(Controller):
    mode = "joint_delta"
    max_step = MAX_JOINT_STEP  # what a 1 asks for

    @property
    def radians(self) -> float:
        """The step that a 1 takes."""
        return MAX_JOINT_STEP

    def labels(self) -> list[str]:
        # A slash would make the joint an axis of some other component.
        return [name.replace("/", "_") for name in self.geometry.robot.joints]

    def dimensions(self) -> Sequence[Dimension]:
        return [Dimension(label, self.max_step) for label in self.labels()]

    def steps(self, arm: Arm, values: np.ndarray) -> np.ndarray:
        return values * self.radians

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        return shortened(arm.steps_for(move, _level(arm)) / self.radians, 1.0)


class JointVel(JointDelta):
    mode = "joint_vel"
    max_step = MAX_JOINT_SPEED

    @property
    def radians(self) -> float:
        # A servo moves at its step over this time: its own lag, half of a control period, and half
        # of a physics step, because the integrator is implicit.
        return MAX_JOINT_SPEED * (SERVO_LAG + 0.5 / CONTROL_HZ + self.revision.timestep / 2)


class JointPos(JointDelta):
    mode = "joint_pos"

    def dimensions(self) -> Sequence[Dimension]:
        limits = zip(
            self.labels(), self.geometry.low.tolist(), self.geometry.high.tolist(), strict=True
        )
        return [Dimension(label, None, low, high) for label, low, high in limits]

    def steps(self, arm: Arm, values: np.ndarray) -> np.ndarray:
        return shortened(values - arm.angles, MAX_JOINT_STEP)

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        angles = arm.angles + super().values(arm, move) * self.radians
        return angles.clip(self.geometry.low, self.geometry.high)


class EefDeltaPos(Controller):
    mode = "eef_delta_pos"

    def dimensions(self) -> Sequence[Dimension]:
        return [Dimension(label, MAX_MOVE) for label in POSITION_LABELS]

    def steps(self, arm: Arm, values: np.ndarray) -> np.ndarray:
        return arm.steps_for(values * MAX_MOVE, _level(arm))

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        return move / MAX_MOVE


class EefDeltaPose(EefDeltaPos):
    mode, turns = "eef_delta_pose", True

    @property
    def _unit(self) -> float | None:
        return MAX_TURN if self.form == "axis_angle" else None

    def dimensions(self) -> Sequence[Dimension]:
        turn = [Dimension(label, self._unit) for label in ROTATION_LABELS[self.form]]
        return [*super().dimensions(), *turn]

    def steps(self, arm: Arm, values: np.ndarray) -> np.ndarray:
        turn = values[:, 3:]
        turn = turn * self._unit if self._unit else _rotations().decode(turn, self.form).as_rotvec()
        return arm.steps_for(values[:, :3] * MAX_MOVE, shortened(turn, MAX_TURN), turn_yields=True)

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        turn = _rotations().encode(_rotations().decode(_level(arm), "axis_angle"), self.form)
        return np.concatenate([move / MAX_MOVE, turn / (self._unit or 1)], axis=1)


class EefAbsPose(Controller):
    mode, turns = "eef_abs_pose", True

    def dimensions(self) -> Sequence[Dimension]:
        bound = math.pi if self.form == "axis_angle" else 1.0
        return [
            *(Dimension(label, None, -_REACH, _REACH) for label in POSITION_LABELS),
            *(Dimension(label, None, -bound, bound) for label in ROTATION_LABELS[self.form]),
        ]

    def steps(self, arm: Arm, values: np.ndarray) -> np.ndarray:
        now = _rotations().decode(xyzw(arm.quat), "quat_xyzw")
        turn = (_rotations().decode(values[:, 3:], self.form) * now.inv()).as_rotvec()
        move, turn = shortened(values[:, :3] - arm.pos, MAX_MOVE), shortened(turn, MAX_TURN)
        if self.revision.settles:
            return arm.steps_towards(move, turn)
        return arm.steps_for(move, turn, turn_yields=True)

    def values(self, arm: Arm, move: np.ndarray) -> np.ndarray:
        down = _rotations().decode(np.tile([1.0, 0, 0, 0], (len(move), 1)), "quat_xyzw")
        return np.concatenate([arm.pos + move, _rotations().encode(down, self.form)], axis=1)


CONTROLLERS: dict[str, type[Controller]] = {
    kind.mode: kind
    for kind in (JointPos, JointDelta, JointVel, EefDeltaPos, EefDeltaPose, EefAbsPose)
}


def choose_controller(
    geometry: ArmGeometry, mode: str, rotation_repr: str | None, revision: Revision
) -> Controller:
    if mode not in list(CONTROLLERS):
        raise ConfigError(unknown("control_mode", mode, CONTROLLERS))
    if rotation_repr is not None:
        if rotation_repr not in list(ROTATION_LABELS):
            raise ConfigError(unknown("rotation_repr", rotation_repr, ROTATION_LABELS))
        if not CONTROLLERS[mode].turns:
            raise ConfigError(
                f"{mode} has no rotation. rotation_repr is for eef_delta_pose and eef_abs_pose."
            )
    return CONTROLLERS[mode](geometry, rotation_repr, revision)


def xyzw(wxyz: np.ndarray) -> np.ndarray:
    return wxyz.take((1, 2, 3, 0), axis=1)


def _level(arm: Arm) -> np.ndarray:
    return shortened(arm.turn_to_point_down(), MAX_TURN)


def _rotations() -> Any:
    from hylo_core.formats import rotations

    return rotations
