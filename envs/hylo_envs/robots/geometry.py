"""Reads a robot into its parts: for each arm a chain, a gripper, a tool frame and a stance."""

import functools
import math
from typing import Any

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_envs.robots import editing
from hylo_envs.robots.chains import find_chains, find_flange, find_tip, outwards
from hylo_envs.robots.grippers import Gripper, measure_gripper
from hylo_envs.robots.reach import Reach, Stance, limits, quarter_turns
from hylo_envs.robots.robot import Robot
from hylo_envs.robots.skeleton import Skeleton, unit
from hylo_envs.robots.sources import load_model

_TOOL = "hylo_tool"
_SITE_SLACK = 0.035  # m
# At full scale, in metres:
_ARM_LENGTH, _HAND_WIDTH = 0.85, 0.075
_INSET = 0.01  # from the fingertips to the tool frame
_HALF_GRIP = 0.02  # from a fixed jaw to the tool frame


def read_arms(robot: Any, gripper: Any = None, count: int = 1) -> list[ArmGeometry]:
    """Return `count` arms: those of the model, or copies of its only one."""
    robot = Robot.read(robot)
    hand = None if gripper is None else Robot.read(gripper, "gripper")
    spec = load_model(robot.mjcf, "robot")
    editing.drop_keyframes(spec)
    editing.name_the_nameless(spec)
    skeleton = editing.compile_skeleton(spec)
    chains = find_chains(skeleton, robot)
    if len(chains) == 1:
        return [ArmGeometry(robot, hand, spec, skeleton, chains[0])] * count
    roots = {skeleton.model.body_rootid[skeleton.link_of(chain[0])] for chain in chains}
    if not len(chains) == len(roots) == count:
        trouble = f"The task needs {count} of the robot's {len(chains)} rows of hinges"
        if len(chains) == count:
            trouble = "The robot's arms share a base, and each needs its own. Use one arm twice"
        raise ConfigError(
            f'{trouble}. Name one, as in robot={{"mjcf": …, "joints": […]}}, from these: '
            f"{'; '.join(str(skeleton.names(chain)) for chain in chains)}."
        )
    return [ArmGeometry(robot, hand, spec.copy(), skeleton, chain) for chain in chains]


class ArmGeometry:
    """One arm. `spec` is our own copy of its model, with its base at the origin."""

    def __init__(
        self, robot: Robot, hand: Robot | None, spec: Any, skeleton: Skeleton, chain: list[int]
    ) -> None:
        self.robot, self.spec, self.skeleton = robot, spec, skeleton
        self.joint_names = skeleton.names(chain)
        self.joints, self.site_name = chain, robot.site or _TOOL
        self._finger_names = robot.gripper
        if hand is not None:
            self._attach(hand)
        self._lock_other_joints()
        self._make_hand_solid()
        self.model.body_pos[self.root] = self.spec.bodies[self.root].pos = np.zeros(3)
        self.gripper = self._measure_gripper()
        if not (robot.site and self.gripper) or hand is not None:
            self._add_tool_site(None if hand else robot.site, is_attached=hand is not None)
        self.low, self.high = limits(self.skeleton, self.joints)

    @property
    def model(self) -> mujoco.MjModel:
        return self.skeleton.model

    @property
    def root(self) -> int:
        return int(self.model.body_rootid[self._hand])

    @property
    def _hand(self) -> int:
        return self.skeleton.link_of(self.joints[-1])

    def _recompile(self) -> None:
        self.skeleton = editing.compile_skeleton(self.spec)
        self.joints = [self.skeleton.find("joint", name) for name in self.joint_names]

    def _fingers(self) -> list[int]:
        below = self.skeleton.joints_below(self.joints[-1])
        if self._finger_names is None:
            return below
        named = [self.skeleton.find("joint", name) for name in self._finger_names]
        if not set(named) <= set(below):
            raise ConfigError(f"The fingers {self._finger_names} must be on the arm's last link.")
        return named

    def _attach(self, hand: Robot) -> None:
        if fingers := self._fingers():
            raise ConfigError(
                f"The robot has a gripper already, with the joints {self.skeleton.names(fingers)}. "
                "Leave out gripper=, or give a model of the arm alone."
            )
        pose = find_flange(self.skeleton, self.joints, self.robot.site)
        flange = editing.frame_on(self.spec, self.skeleton, self._hand, *pose)
        editing.attach_hand(self.spec, flange, load_model(hand.mjcf, "gripper"))
        self._finger_names = hand.gripper and tuple(editing.HAND + name for name in hand.gripper)
        self._recompile()

    def _lock_other_joints(self) -> None:
        """Such as a head's, or those of a second arm on the same body."""
        model, ours = self.model, [*self.joints, *self._fingers()]
        on_robot = np.flatnonzero(model.body_rootid[model.jnt_bodyid] == self.root).tolist()
        if others := [joint for joint in on_robot if joint not in ours]:
            if self.robot.is_fully_named:
                raise ConfigError(
                    f"The robot's joints {self.skeleton.names(others)} are neither the arm's nor "
                    "the fingers'. Remove them, or name them in robot.gripper."
                )
            editing.lock(self.spec, self.skeleton, others)
            self._recompile()

    def _make_hand_solid(self) -> None:
        """Some files give a gripper only its looks."""
        links = [*map(self.skeleton.link_of, self._fingers())]
        if links and not any(self.skeleton.geoms_of(link).size for link in links):
            for link in (self._hand, *links):
                for geom in self.skeleton.geoms_of(link, solid=False):
                    self.spec.geoms[geom].contype = 1
            self._recompile()

    def _measure_gripper(self) -> Gripper | None:
        if not (fingers := self._fingers()):
            return None
        self.skeleton.pose(self.joints, 0)
        out = outwards(self.skeleton, self.joints)
        return measure_gripper(self.skeleton, fingers, self._hand, out)

    @functools.cached_property
    def _size(self) -> float:
        """The arm's length from its shoulder, against that of one which works at full scale."""
        points = self.skeleton.pose(self.joints, 0).xanchor[self.joints[1:]]
        if self.gripper:
            points = np.vstack([points, self.gripper.tips])
        length = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
        return min(1.0, round(float(length) / _ARM_LENGTH, 2))

    @property
    def _hand_size(self) -> float:
        return min(1.0, round(self.gripper.width / _HAND_WIDTH, 2)) if self.gripper else 1.0

    def _add_tool_site(self, flange: str | None, is_attached: bool) -> None:
        skeleton, chain, gripper = self.skeleton, self.joints, self.gripper
        size = self.robot.scale or min(self._size, self._hand_size)
        skeleton.pose(self.joints, 0)
        if gripper:
            out = outwards(skeleton, chain)
            closing = unit(gripper.away - out * (gripper.away @ out))
            position = gripper.tips - out * _INSET * size
            position += gripper.away * _HALF_GRIP * size * gripper.has_fixed_jaw
            pose = position, np.stack([np.cross(closing, out), closing, out], axis=1)
        elif is_attached:  # a tool with nothing that moves
            pose = find_tip(skeleton, chain)
        else:
            pose = find_flange(skeleton, chain, flange)
        editing.frame_on(self.spec, skeleton, self._hand, *pose).add_site(name=_TOOL)
        self.site_name = _TOOL
        editing.tidy_shapes(self.spec, skeleton)
        if gripper and gripper.has_fixed_jaw:  # whose hull would fill the space between the jaws
            jaws = [
                g
                for body in gripper.fingers
                for g in skeleton.geoms_of(self.model.body_weldid[body])
            ]
            if len(jaws) <= 6:  # with more, the author has split them
                editing.split_concave(self.spec, skeleton, jaws)
        if turns := quarter_turns(skeleton, self.joints):
            editing.turn_base(self.spec, skeleton, self.root, turns)
        self._recompile()
        self.gripper = self._measure_gripper()

    def _hand_axes(self, site: int) -> np.ndarray:
        """Return the hand's axes in the frame of its site, give or take a half turn."""
        if self.site_name == _TOOL or self.gripper is None:
            return np.eye(3)
        data = self.skeleton.pose(self.joints, 0)
        to_site = data.site_xmat[site].reshape(3, 3).T
        closing = to_site @ self.gripper.closing
        out = to_site @ (data.site_xpos[site] - data.xanchor[self.joints[-1]])
        out -= closing * (out @ closing)
        if np.linalg.norm(out) < 0.01:
            raise ConfigError(f"The site {self.site_name!r} must lie between the fingertips.")
        out /= np.linalg.norm(out)
        wrist_axis = to_site @ data.xaxis[self.joints[-1]]
        if abs(along := out @ wrist_axis) > 0.9 and abs(wrist_axis @ closing) < 1e-3:
            out = wrist_axis * np.sign(along)  # exact, even if the site is off the axis
        if (
            abs(beyond := (self.gripper.tips - data.site_xpos[site]) @ (out @ to_site))
            > _SITE_SLACK
        ):
            raise ConfigError(  # or every grasp would miss, or drive the fingers into the table
                f"The site {self.site_name!r} must lie between the fingertips, which end "
                f"{beyond:.3f} m beyond it. Leave robot.site out, and one is placed there."
            )
        return np.stack([np.cross(closing, out), closing, out], axis=1)

    @functools.cached_property
    def stance(self) -> Stance:
        site = self.skeleton.find("site", self.site_name)
        reach = Reach(self.skeleton, self.joints, site, self._hand_axes(site))
        return reach.stance(self.robot, self._size, self._hand_size)

    @property
    def fixed_jaw_side(self) -> float:
        """Along the hand's y, the side of a jaw that doesn't move: 1, -1, or 0 if both move."""
        if not (self.gripper and self.gripper.has_fixed_jaw):
            return 0.0
        frame = self.skeleton.pose(self.joints, 0).site(self.site_name).xmat.reshape(3, 3)
        return -float(np.sign(self.gripper.away @ frame @ self.stance.axes[:, 1]))

    @property
    def flange_radius(self) -> float:
        """Of a bare arm's last link, in metres."""
        site = self.skeleton.pose(self.joints, 0).site(self.site_name)
        points = self.skeleton.points(self.skeleton.geoms_of(self._hand)) - site.xpos
        return float(np.abs(points @ site.xmat.reshape(3, 3)[:, :2]).max(initial=0))

    @property
    def overhang(self) -> float:
        """How far the arm juts out beyond its tool at home, along x, in metres."""
        site = self.skeleton.pose(self.joints, self.stance.home).site(self.site_name)
        on_arm = self.model.body_rootid[self.model.geom_bodyid] == self.root
        points = self.skeleton.points(np.flatnonzero(on_arm & self.skeleton.is_solid))
        return round(float((points[:, 0] - site.xpos[0]).max(initial=0)), 3)

    def inertias(self) -> np.ndarray:
        """What each joint moves at home, without its rotor, in kg m²."""
        model, data = self.model, self.skeleton.pose(self.joints, self.stance.home)
        mujoco.mj_forward(model, data)
        dofs, inertias = model.jnt_dofadr[self.joints], np.zeros(model.nv)
        diagonal = []
        for dof in dofs:
            mujoco.mj_mulM(model, data, inertias, np.eye(model.nv)[dof])
            diagonal.append(inertias[dof])
        return np.array(diagonal) - model.dof_armature[dofs]

    def torque_limit(self, joint: int) -> float:
        """In N m: the joint's own limit, or else its actuator's."""
        model = self.model
        if model.jnt_actfrclimited[joint]:
            return float(model.jnt_actfrcrange[joint, 1])
        for actuator in self.skeleton.actuators_of(joint):
            if model.actuator_forcelimited[actuator]:
                return float(
                    abs(model.actuator_forcerange[actuator, 1] * model.actuator_gear[actuator, 0])
                )
        return math.inf
