"""Measures a Robot as its author wrote it: its limits, its hand's frame and a pose to start in."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.robots.robot import Robot

_HOME_HEIGHTS = (0.2, 0.15, 0.12)  # m, the best first. A small arm can't point down from high up
_DOWN = np.diag([1.0, -1.0, -1.0])  # the hand's axes: z is where it points, y how it closes
_HALF_TURN = np.diag([-1.0, -1.0, 1.0])  # swaps the fingers
_SEARCHES = 12
_SITE_SLACK = 0.035  # m

type Stance = tuple[np.ndarray, np.ndarray]


class ArmGeometry:
    """`spec` is our own copy of the robot's MJCF, with its base at the origin."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        try:
            mjcf = robot.mjcf
            self.spec = (
                mujoco.MjSpec.from_file(str(mjcf)) if isinstance(mjcf, Path) else mjcf.copy()
            )
            self.model = model = self.spec.compile()
        except ValueError as error:
            raise ConfigError(f"MuJoCo can't load the robot: {error}") from error
        self._site = _find(model.site, model.nsite, "site", robot.site)
        self.joints, self.fingers = (
            np.array([_find(model.joint, model.njnt, "joint", name) for name in names])
            for names in (robot.joints, robot.gripper)
        )
        self.root = int(model.body_rootid[model.site_bodyid[self._site]])
        self._check_joints()
        model.body_pos[self.root] = self.spec.bodies[self.root].pos = np.zeros(3)
        self._data = mujoco.MjData(model)
        is_limited = model.jnt_limited[self.joints, None]
        self.low, self.high = np.where(
            is_limited, model.jnt_range[self.joints], (-math.tau, math.tau)
        ).T

    def _check_joints(self) -> None:
        model = self.model
        moving: list[int] = []  # the joints that move the site
        body = model.site_bodyid[self._site]
        while body:
            moving[:0] = np.flatnonzero(model.jnt_bodyid == body).tolist()
            body = model.body_parentid[body]
        if moving != self.joints.tolist():
            raise ConfigError(
                f"robot.joints must be the joints that move the site {self.robot.site!r}, from the "
                f"base outwards: {[model.joint(joint).name for joint in moving]}."
            )
        for joint in np.flatnonzero(model.body_rootid[model.jnt_bodyid] == self.root):
            name, kind = model.joint(joint).name, model.jnt_type[joint]
            if joint in self.fingers:
                if kind != mujoco.mjtJoint.mjJNT_SLIDE or not model.jnt_limited[joint]:
                    raise ConfigError(f"The finger {name!r} must be a slide joint with a range.")
            elif joint not in self.joints or kind != mujoco.mjtJoint.mjJNT_HINGE:
                raise ConfigError(
                    f"The robot's joint {name!r} is neither a hinge of the arm nor one of two "
                    "sliding fingers. Remove it, or name it in robot.gripper."
                )
        if (model.body_rootid[model.jnt_bodyid[self.fingers]] != self.root).any():
            raise ConfigError(f"The fingers {self.robot.gripper} must be on the arm.")

    def _pose(self, angles: np.ndarray) -> Any:
        self._data.qpos[self.model.jnt_qposadr[self.joints]] = angles
        mujoco.mj_kinematics(self.model, self._data)
        return self._data

    @functools.cached_property
    def finger_ends(self) -> np.ndarray:
        """Each finger's position when closed, then when open: `(2, 2)`, in metres."""
        model, data = self.model, self._pose(np.zeros(len(self.joints)))
        left, right = (data.geom_xpos[pad].mean(axis=0) for pad in self._pads())
        opens_upwards = (data.xaxis[self.fingers] * [left - right, right - left]).sum(axis=1) > 0
        ends = model.jnt_range[self.fingers]
        return np.where(opens_upwards[:, None], ends, ends[:, ::-1]).T

    def _pads(self) -> list[np.ndarray]:
        """A mask of the geoms that collide, for each finger."""
        model = self.model
        solid = (model.geom_contype | model.geom_conaffinity) != 0
        pads = [
            solid & (model.body_weldid[model.geom_bodyid] == model.jnt_bodyid[finger])
            for finger in self.fingers
        ]
        if not all(map(np.any, pads)):
            raise ConfigError(
                f"Each of the fingers {self.robot.gripper} needs a geom that collides."
            )
        return pads

    def _fingertips_beyond_site(self, direction: np.ndarray) -> float:
        """In metres, along a `direction` in the base frame."""
        model, data, ends = self.model, self._data, []
        for geom in np.flatnonzero(np.any(self._pads(), axis=0)):
            along = direction @ data.geom_xmat[geom].reshape(3, 3)
            if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
                mesh = model.geom_dataid[geom]
                points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
                end = (points @ along).max()
            else:
                end = model.geom_aabb[geom, 3:] @ np.abs(along)
            ends.append(end + (data.geom_xpos[geom] - data.site_xpos[self._site]) @ direction)
        return float(max(ends))

    @functools.cached_property
    def _hand_axes(self) -> np.ndarray:
        """The hand's axes in the site's frame, give or take a half turn."""
        data = self._pose(np.zeros(len(self.joints)))
        to_site = data.site_xmat[self._site].reshape(3, 3).T
        closing = to_site @ data.xaxis[self.fingers[0]]
        outwards = to_site @ (data.site_xpos[self._site] - data.xanchor[self.joints[-1]])
        outwards -= closing * (outwards @ closing)
        if np.linalg.norm(outwards) < 0.01:
            raise ConfigError(f"The site {self.robot.site!r} must lie between the fingertips.")
        outwards /= np.linalg.norm(outwards)
        wrist_axis = to_site @ data.xaxis[self.joints[-1]]
        if abs(along := outwards @ wrist_axis) > 0.9 and abs(wrist_axis @ closing) < 1e-3:
            outwards = wrist_axis * np.sign(along)  # exact, even if the site is off the axis
        if abs(beyond := self._fingertips_beyond_site(outwards @ to_site)) > _SITE_SLACK:
            raise ConfigError(  # or every grasp would miss, or drive the fingers into the table
                f"The site {self.robot.site!r} must lie between the fingertips, which end "
                f"{beyond:.3f} m beyond it. Add a site about 0.01 m short of their ends."
            )
        return np.stack([np.cross(closing, outwards), closing, outwards], axis=1)

    def _miss(self, angles: np.ndarray, axes: np.ndarray, height: float) -> np.ndarray:
        """How far the hand is from pointing down above the work."""
        data = self._pose(angles)
        offset = data.site_xpos[self._site] - (self.robot.work_distance, 0, height)
        turn = data.site_xmat[self._site].reshape(3, 3) @ axes - _DOWN
        return np.concatenate([offset, turn.ravel()])

    @functools.cached_property
    def stance(self) -> Stance:
        """The home angles, and the hand's axes in the site's frame."""
        choices = self._hand_axes, self._hand_axes @ _HALF_TURN
        if self.robot.home is None:
            for height in _HOME_HEIGHTS:
                if found := self._search(choices, height):
                    return found
            raise ConfigError(
                f"The robot can't point its hand down above the table, {self.robot.work_distance} "
                "m from its base. Change robot.work_distance, or give robot.home."
            )
        home = np.array(self.robot.home)
        if ((home < self.low) | (home > self.high)).any():
            raise ConfigError(f"robot.home must lie between {self.low} and {self.high}.")
        return home, min(choices, key=lambda axes: np.linalg.norm(self._miss(home, axes, 0)))

    def _search(self, choices: tuple[np.ndarray, ...], height: float) -> Stance | None:
        from scipy.optimize import least_squares  # slow to import, and most robots have a home

        middle, span = (self.low + self.high) / 2, self.high - self.low

        def residuals(angles: np.ndarray, axes: np.ndarray) -> np.ndarray:
            return np.concatenate(
                [self._miss(angles, axes, height), 0.02 * (angles - middle) / span]
            )

        def awkwardness(stance: Stance) -> float:
            """A high elbow clears the table, and angles in mid-range leave room to move."""
            heights = self._pose(stance[0]).xanchor[self.joints, 2]
            return round(float((((stance[0] - middle) / span) ** 2).sum() - heights.sum()), 3)

        def settle(guess: np.ndarray, axes: np.ndarray) -> Stance:
            fit = least_squares(residuals, guess, bounds=(self.low, self.high), args=(axes,))
            return fit.x.round(3), axes  # so that every platform finds the same home

        shares = np.random.default_rng(0).uniform(-0.3, 0.3, (_SEARCHES, len(span)))
        found = [settle(guess, axes) for guess in middle + span * shares for axes in choices]
        good = [each for each in found if np.linalg.norm(self._miss(*each, height)) < 0.02]
        return min(good, key=awkwardness, default=None)

    def inertias(self) -> np.ndarray:
        """What each joint moves at home, without its rotor, in kg m²."""
        model, data = self.model, self._pose(self.stance[0])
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
        drives = (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT) & (
            model.actuator_trnid[:, 0] == joint
        )
        for actuator in np.flatnonzero(drives & model.actuator_forcelimited.astype(bool)):
            return float(
                abs(model.actuator_forcerange[actuator, 1] * model.actuator_gear[actuator, 0])
            )
        return math.inf


def _find(element: Callable[[int], Any], count: int, kind: str, name: str) -> int:
    names = [element(index).name for index in range(count)]
    if not name or name not in names:
        raise ConfigError(f"In robot: {unknown(kind, name, [*filter(None, names)])}")
    return names.index(name)
