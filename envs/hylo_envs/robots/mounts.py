"""An arm at its place on the table, and its model made ready to be put there."""

from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from hylo_envs.robots import contacts
from hylo_envs.robots.actuators import Actuators
from hylo_envs.robots.editing import HIDDEN_GROUP, keep_only
from hylo_envs.robots.geometry import ArmGeometry
from hylo_envs.robots.reach import HALF_TURN
from hylo_envs.robots.skeleton import quat_of


@dataclass(frozen=True)
class Mount:
    """A lone arm has no `role`. Of two, "left" is at the origin, and "right" faces it from `x`."""

    geometry: ArmGeometry
    actuators: Actuators
    role: str = ""
    x: float = 0.0

    @property
    def prefix(self) -> str:
        """What starts the name of everything from the robot's model."""
        return f"{self.role or 'robot'}/"

    @property
    def facing(self) -> int:
        """Along x."""
        return -1 if self.role == "right" else 1

    def named(self, name: str, joint: str = "/") -> str:
        """Return the name of this arm's sensor, action or state key."""
        return f"{self.role}{joint}{name}" if self.role else name

    def rigged(self) -> Any:
        """Return the arm's MjSpec, with our contacts, its actuators, and the hand's frame."""
        geometry = self.geometry
        spec, model = geometry.spec.copy(), geometry.model
        for sensor in spec.sensors:
            spec.delete(sensor)
        spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
        bodies = [
            (i, b) for i, b in enumerate(spec.bodies) if model.body_rootid[i] == geometry.root
        ]
        for index, body in bodies:
            _fix_inertia(body, model.body(index))
            self._make_solid(body, model.body_weldid[index])
        hide_markers(spec)
        self._add_hand_frame(spec)
        self.actuators.prepare(spec, [body for _, body in bodies])
        keep_only(spec, [model.body(geometry.root).name])
        return spec

    def _make_solid(self, body: Any, link: int) -> None:
        model, gripper = self.geometry.model, self.geometry.gripper
        arm = model.jnt_bodyid[self.geometry.joints]
        is_finger = link not in (0, *arm) or bool(
            gripper and model.body(body.name).id in gripper.fingers
        )
        kind = contacts.HAND if is_finger or link == arm[-1] else contacts.LINK
        kind = contacts.BASE if link in (0, *arm[:2]) else kind
        more = contacts.AGAINST_THE_OTHER_ARM[self.role]
        for geom in body.geoms:
            friction = contacts.PAD_FRICTION if is_finger else contacts.FRICTION
            contacts.make_solid(geom, (kind[0] | more[0], kind[1] | more[1]), friction)

    def _add_hand_frame(self, spec: Any) -> None:
        stance, quat = self.geometry.stance, np.zeros(4)
        site = self.geometry.model.site(self.geometry.site_name)
        # So that pointing down is one orientation for both arms.
        axes = stance.axes if self.facing > 0 else stance.axes @ HALF_TURN
        mujoco.mju_mulQuat(quat, site.quat, quat_of(axes))
        frame = spec.bodies[site.bodyid[0]].add_frame(pos=site.pos, quat=quat)
        frame.add_site(name="hylo_eef", group=HIDDEN_GROUP)
        # Ahead of the palm, looking at the fingertips, with the hand's x up in the image.
        frame.add_camera(
            name="hylo_wrist",
            pos=np.multiply((0.07 * self.facing, 0, -0.07), max(stance.scale, 0.7)),
            xyaxes=(0, self.facing, 0, 0.94 * self.facing, 0, 0.34),
            fovy=80,
        )


def hide_markers(spec: Any) -> None:
    """A real camera sees no site, and no see-through shape that marks a frame."""
    for site in spec.sites:
        site.group = HIDDEN_GROUP
    for geom in spec.geoms:
        is_ghost = not (geom.contype or geom.conaffinity) and geom.rgba[3] < 1
        if is_ghost and geom.type != mujoco.mjtGeom.mjGEOM_MESH:
            geom.group = HIDDEN_GROUP


def _fix_inertia(body: Any, compiled: Any) -> None:
    """It may come from geoms that the physics leaves out."""
    if not body.explicitinertial:
        body.explicitinertial, body.mass, body.inertia = True, compiled.mass[0], compiled.inertia
        body.ipos, body.iquat = compiled.ipos, compiled.iquat
