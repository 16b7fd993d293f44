"""The arms at one table: where each stands, and its slice of the action and of the state."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hylo_core import ActionSemantics, BoxSpace, ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.control.arm import Arm
from hylo_envs.control.controllers import (
    Controller,
    Dimension,
    HandController,
    JointTorque,
    choose_controller,
    xyzw,
)
from hylo_envs.engine.task import Arrays, Key
from hylo_envs.robots.actuators import choose_actuators
from hylo_envs.robots.geometry import read_arms
from hylo_envs.robots.mounts import Mount
from hylo_envs.robots.revisions import choose_revision

_BETWEEN_HANDS, _HAND_ROOM = 0.3, 0.1  # m at full scale: from one to the other, and left free
_CONTROLLERS = ("servos", "osc")


class Part(NamedTuple):
    """One arm with its gripper."""

    mount: Mount
    controller: Controller
    columns: slice  # of the action. The gripper's value, if it has one, comes next

    def dimensions(self) -> list[Dimension]:
        gripper = [Dimension("gripper")] if self.mount.geometry.gripper else []
        return [
            each._replace(label=self.mount.named(each.label, "_"))
            for each in (*self.controller.dimensions(), *gripper)
        ]

    def keys(self) -> dict[str, Key]:
        joints = len(self.mount.geometry.joints)
        keys = {
            "joint_pos": Key(joints, "rad"),
            "joint_vel": Key(joints, "rad/s"),
            "eef_pos": Key(3, "m"),
            "eef_quat": Key(4, "xyzw"),
            "eef_vel": Key(3, "m/s"),
        }
        if self.mount.geometry.gripper:
            keys["gripper"] = Key(1, "0 closed, 1 open")
        return {self.mount.named(name, "_"): key for name, key in keys.items()}


def measure(arm: Arm, names: Iterable[str]) -> Arrays:
    """Return the state of `arm`, under the names of its part's keys."""
    values = [arm.angles, arm.speeds, arm.pos, xyzw(arm.quat), arm.vel]
    if arm.fingers:
        values.append(arm.fingers.opening())
    return dict(zip(names, values, strict=True))


class Station:
    """It builds no simulation, so an env's spaces are known without one."""

    def __init__(
        self,
        roles: Sequence[str],
        robot: Any,
        gripper: Any,
        actuators: str,
        controller: str,
        control_mode: str,
        rotation_repr: str | None,
        revision: int,
    ) -> None:
        self.revision, kind = (
            choose_revision(revision),
            choose_controller(control_mode, rotation_repr),
        )
        if controller not in _CONTROLLERS:
            raise ConfigError(unknown("controller", controller, _CONTROLLERS))
        self.is_operational = controller == "osc"
        if self.is_operational and not issubclass(kind, HandController):
            raise ConfigError(f'controller="osc" moves the hand, so it can\'t do {control_mode}.')
        are_motors = self.is_operational or kind is JointTorque
        arms = read_arms(robot, gripper, len(roles))
        distances = [arm.stance.work_distance for arm in arms]
        self.scale = min(arm.stance.scale for arm in arms)
        self.between = between = 0.0  # m from one hand to the other, at the start
        if len(arms) > 1:
            bulk = sum(arm.overhang for arm in arms) + _HAND_ROOM * self.scale
            self.between = between = max(_BETWEEN_HANDS * self.scale, bulk)
        self.middle = np.array([distances[0] + between / 2, 0, 0])  # of the work
        self.parts: list[Part] = []
        first = 0
        for role, arm, x in zip(roles, arms, (0, sum(distances) + between), strict=False):
            mount = Mount(arm, choose_actuators(arm, actuators, are_motors), role, x)
            control = kind(mount, rotation_repr, self.revision)
            self.parts.append(Part(mount, control, slice(first, first + len(control.dimensions()))))
            first += len(self.parts[-1].dimensions())
        self.mounts = [part.mount for part in self.parts]
        self.has_grippers = all(arm.gripper for arm in arms)

    def labels(self) -> tuple[str, ...]:
        return tuple(each.label for part in self.parts for each in part.dimensions())

    def space(self) -> BoxSpace:
        control = self.parts[0].controller
        dimensions = [each for part in self.parts for each in part.dimensions()]
        labels, max_step, low, high = zip(*dimensions, strict=True)
        semantics = None  # the protocol has no name for torques
        if not isinstance(control, JointTorque):
            semantics = ActionSemantics(
                control_mode=control.mode,
                rotation_repr=control.form if control.turns else None,
                gripper="continuous_open_positive" if self.has_grippers else None,
                dim_labels=labels,
                max_step=max_step if any(max_step) else None,
            )
        return BoxSpace(shape=(len(labels),), low=low, high=high, semantics=semantics)
