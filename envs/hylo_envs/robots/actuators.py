"""What moves an arm's joints: actuators that we tune to it, or those of its own model."""

import math
from abc import ABC, abstractmethod
from typing import Any

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.robots.editing import delete_couplings
from hylo_envs.robots.geometry import ArmGeometry
from hylo_envs.robots.grippers import Gripper

SERVO_FREQUENCY = 40.0  # rad/s
_SERVO_LAG = 0.05  # s: damping over stiffness, which is critical at that frequency
_ARMATURE = 0.1  # kg m² at least, at full scale
# These act at a fingertip.
_FINGER_STIFFNESS = 1250.0  # N/m: 25 N on a cube
_FINGER_LAG = 0.15  # s. Quicker fingers would sink into what they hit
_FINGER_ARMATURE = 0.3  # kg, for the drive. Contacts with a lighter finger would be softer
_FINGER_SLACK = 0.001  # m between a finger's last target and its stop


class Actuators(ABC):
    """The arm's are motors if they are to give torques, and otherwise position servos."""

    arm: list[str]  # their names, one for each joint
    fingers: list[str]
    finger_commands: np.ndarray  # `(2, fingers)`: those that close, then those that open
    per_unit: np.ndarray | float = 1.0  # the command for one radian, or for one newton metre
    lag: np.ndarray | float = _SERVO_LAG  # s
    pace = 1.0  # of the joint steps that inverse kinematics finds
    stiffness: np.ndarray | None = None  # N m/rad of servos that carry the arm's weight

    def __init__(self, geometry: ArmGeometry, are_motors: bool) -> None:
        self.geometry, self.are_motors = geometry, are_motors

    @abstractmethod
    def prepare(self, spec: Any, bodies: list[Any]) -> None:
        """Change a copy of the robot's MjSpec, of which the arm has `bodies`."""

    def add_to(self, scene: Any, prefix: str) -> None:  # noqa: B027
        """Add actuators, once that copy is in `scene`."""

    def torque_limits(self) -> np.ndarray:
        """In N m, and infinite where the model gives none."""
        geometry, model = self.geometry, self.geometry.model
        limits = np.array([geometry.torque_limit(joint) for joint in geometry.joints])
        for index, joint in enumerate(geometry.joints):
            for each in geometry.skeleton.actuators_of(joint):
                if not _is_servo(model, each) and model.actuator_ctrllimited[each]:
                    most = np.abs(model.actuator_ctrlrange[model.actuator_ctrladr[each]]).min()
                    limits[index] = min(limits[index], most * abs(_strength(model, each)))
        return limits


class TunedActuators(Actuators):
    """Every arm feels alike with these: it is weightless, and has no friction in its joints."""

    def __init__(self, geometry: ArmGeometry, are_motors: bool) -> None:
        super().__init__(geometry, are_motors)
        self.arm, self.fingers = geometry.joint_names, []
        if gripper := geometry.gripper:
            self.fingers = geometry.skeleton.names(gripper.joints[: gripper.servos])
            self.finger_commands = np.array([gripper.closed, gripper.open])[:, : gripper.servos]

    def prepare(self, spec: Any, bodies: list[Any]) -> None:
        geometry, gripper = self.geometry, self.geometry.gripper
        for actuator in spec.actuators:
            spec.delete(actuator)
        for body in bodies:
            body.gravcomp = 1
            for joint in body.joints:
                joint.damping, joint.stiffness = 0 * joint.damping, 0 * joint.stiffness
                joint.frictionloss, joint.actfrclimited = 0, mujoco.mjtLimited.mjLIMITED_FALSE
                joint.actgravcomp = False
                joint.armature = max(joint.armature, _ARMATURE * geometry.stance.scale**3)
        if gripper:
            self._prepare_fingers(spec, gripper)

    def _prepare_fingers(self, spec: Any, gripper: Gripper) -> None:
        """A linkage becomes rigid: each of its joints follows the first, in proportion."""
        skeleton = self.geometry.skeleton
        names, travel = skeleton.names(gripper.joints), gripper.open - gripper.closed
        rest = skeleton.model.qpos0[skeleton.model.jnt_qposadr[gripper.joints]]
        if gripper.servos < len(names):
            delete_couplings(spec, skeleton, gripper.joints)
        for index, joint in enumerate(map(spec.joint, names)):
            joint.armature, joint.margin = _FINGER_ARMATURE * self._at_the_joint(gripper), 0
            if index < gripper.servos:
                joint.range += (-_FINGER_SLACK / gripper.lever, _FINGER_SLACK / gripper.lever)
                continue
            ratio = travel[index] / travel[0]
            offset = gripper.closed[index] - rest[index] - ratio * (gripper.closed[0] - rest[0])
            joint.limited = mujoco.mjtLimited.mjLIMITED_FALSE
            tie = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=joint.name, name2=names[0])
            tie.data[:5], tie.solref, tie.solimp[:2] = (offset, ratio, 0, 0, 0), (0.01, 1), 0.999

    def _at_the_joint(self, gripper: Gripper) -> float:
        """Return what turns a fingertip's stiffness or mass into its joint's."""
        fingers = 1 if gripper.has_fixed_jaw else 2 // gripper.servos
        return gripper.lever**2 * fingers * self.geometry.stance.scale

    def add_to(self, scene: Any, prefix: str) -> None:
        def add(joint: str, force: float = math.inf) -> Any:
            name = prefix + joint
            actuator = scene.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            if math.isfinite(force):
                actuator.forcerange = (-force, force)
            return actuator

        geometry, motor_limits = self.geometry, self.torque_limits()
        for index, (name, inertia) in enumerate(zip(self.arm, geometry.inertias(), strict=True)):
            if self.are_motors:
                add(name, motor_limits[index])
            else:
                stiffness = SERVO_FREQUENCY**2 * (inertia + scene.joint(prefix + name).armature)
                stiffness = max(round(stiffness), 1)
                servo = add(name, geometry.torque_limit(geometry.joints[index]))
                servo.set_to_position(stiffness, kv=_SERVO_LAG * stiffness)
        for name in self.fingers:
            assert geometry.gripper
            stiffness = _FINGER_STIFFNESS * self._at_the_joint(geometry.gripper)
            add(name).set_to_position(stiffness, kv=_FINGER_LAG * stiffness)


class OwnActuators(Actuators):
    """The model's servos or motors, with its damping, friction, linkages and weight."""

    def __init__(self, geometry: ArmGeometry, are_motors: bool) -> None:
        super().__init__(geometry, are_motors)
        model = geometry.model
        self._arm = [self._only_actuator_of(joint) for joint in geometry.joints]
        self._fingers = self._read_fingers(geometry.gripper) if geometry.gripper else []
        self.arm, self.fingers = (
            [f"actuator/{i}" for i in ids] for ids in (self._arm, self._fingers)
        )
        gears, strengths = model.actuator_gear[self._arm, 0], _strength(model, self._arm)
        self.per_unit = 1 / strengths
        if not are_motors:
            self.stiffness, damping = -model.actuator_biasprm[self._arm, 1:3].T * gears**2
            self.per_unit = self.stiffness / strengths
            self.lag = (
                damping + model.dof_damping[model.jnt_dofadr[geometry.joints]]
            ) / self.stiffness
            # Servos that arrive at once, or that their torque limits hold back, would overshoot.
            self.pace = min(1.0, 0.3 + 0.7 * float(np.min(self.lag)) / _SERVO_LAG)

    def _only_actuator_of(self, joint: int) -> int:
        model, name = self.geometry.model, self.geometry.model.joint(joint).name
        found = self.geometry.skeleton.actuators_of(joint)
        if len(found) != 1 or model.actuator_trntype[found[0]] != mujoco.mjtTrn.mjTRN_JOINT:
            raise ConfigError(
                f'actuators="own" needs one actuator on each joint of the arm, and {name!r} has '
                f"{len(found)}. Add it to the model, or leave that keyword out."
            )
        _check_plain(model, found[0], name)
        if _is_servo(model, found[0]) == self.are_motors:
            kind, use = (
                ("a position servo", 'neither joint_torque nor controller="osc"')
                if self.are_motors
                else ("a motor", 'control_mode="joint_torque" or controller="osc"')
            )
            raise ConfigError(f"The robot's own actuator on {name!r} is {kind}, so use {use}.")
        return found[0]

    def _read_fingers(self, gripper: Gripper) -> list[int]:
        skeleton, model = self.geometry.skeleton, self.geometry.model
        found = sorted({each for joint in gripper.joints for each in skeleton.actuators_of(joint)})
        if not found:
            raise ConfigError('actuators="own" needs an actuator on the gripper, and it has none.')
        lengths = np.zeros((2, len(found)))
        for row, positions in zip(lengths, (gripper.closed, gripper.open), strict=True):
            mujoco.mj_fwdPosition(model, skeleton.pose(gripper.joints, positions))
            row[:] = skeleton.data.actuator_length[found]
        self.finger_commands = np.zeros_like(lengths)
        for column, each in enumerate(found):
            _check_plain(model, each, "the gripper")
            gain, ends = model.actuator_gainprm[each, 0], lengths[:, column]
            limits = model.actuator_ctrlrange[model.actuator_ctrladr[each]]
            if _is_servo(model, each):
                commands = -model.actuator_biasprm[each, 1] * ends / gain
            elif model.actuator_ctrllimited[each]:
                commands = limits if (ends[1] - ends[0]) * gain > 0 else limits[::-1]
            else:
                raise ConfigError("The gripper's own motor needs a ctrlrange.")
            self.finger_commands[:, column] = commands
        return found

    def prepare(self, spec: Any, bodies: list[Any]) -> None:
        for index, actuator in enumerate(spec.actuators):
            if index in (*self._arm, *self._fingers):
                actuator.name = f"actuator/{index}"
            else:
                spec.delete(actuator)


def choose_actuators(geometry: ArmGeometry, name: str, are_motors: bool) -> Actuators:
    kinds: dict[str, type[Actuators]] = {"tuned": TunedActuators, "own": OwnActuators}
    if name not in list(kinds):
        raise ConfigError(unknown("actuators", name, kinds))
    return kinds[name](geometry, are_motors)


def _is_servo(model: mujoco.MjModel, actuator: int) -> bool:
    has_bias = model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE
    return bool(has_bias and model.actuator_biasprm[actuator, 1] < 0)


def _strength(model: mujoco.MjModel, actuators: Any) -> Any:
    """Return the torque on the joint for a command of 1."""
    return model.actuator_gainprm[actuators, 0] * model.actuator_gear[actuators, 0]


def _check_plain(model: mujoco.MjModel, actuator: int, where: str) -> None:
    is_motor = model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_NONE
    if not (
        (is_motor or _is_servo(model, actuator))
        and model.actuator_gaintype[actuator] == mujoco.mjtGain.mjGAIN_FIXED
        and model.actuator_dyntype[actuator] != mujoco.mjtDyn.mjDYN_INTEGRATOR
    ):
        raise ConfigError(f"The actuator on {where} is neither a position servo nor a plain motor.")
