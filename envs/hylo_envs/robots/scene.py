"""Assembles a task's model from the table, the arms and the props, with our sensors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.robots import contacts
from hylo_envs.robots.editing import keep_only
from hylo_envs.robots.mounts import Mount
from hylo_envs.robots.reach import FULL_DISTANCE
from hylo_envs.robots.sources import blaming, match_settings

_BODY, _SITE = mujoco.mjtObj.mjOBJ_XBODY, mujoco.mjtObj.mjOBJ_SITE
_MOTION = {
    "pos": mujoco.mjtSensor.mjSENS_FRAMEPOS,
    "quat": mujoco.mjtSensor.mjSENS_FRAMEQUAT,
    "vel": mujoco.mjtSensor.mjSENS_FRAMELINVEL,
    "spin": mujoco.mjtSensor.mjSENS_FRAMEANGVEL,
}
_FOUND, _NORMAL = (
    1 << int(getattr(mujoco.mjtConDataField, f"mjCONDATA_{n}")) for n in ("FOUND", "NORMAL")
)


def assemble(mounts: Sequence[Mount], props: Any, watched: Sequence[str]) -> Any:
    """Add the room and the arms to the MjSpec `props`, with sensors on the bodies `watched`."""
    scene, room, arms = props, _load_room(mounts), [mount.rigged() for mount in mounts]
    match_settings(room, scene, *arms)
    scene.attach(room, prefix="room/", frame=scene.worldbody.add_frame())
    scene.camera("room/front").name = "front"
    for mount, arm in zip(mounts, arms, strict=True):
        turn = (1, 0, 0, 0) if mount.facing > 0 else (0, 0, 0, 1)
        place = scene.worldbody.add_frame(pos=(mount.x, 0, 0), quat=turn)
        scene.attach(arm, prefix=mount.prefix, frame=place)
        mount.actuators.add_to(scene, mount.prefix)
        _watch_hand(scene, mount)
    for name in watched:
        for quantity, kind in _MOTION.items():
            scene.add_sensor(name=f"{name}/{quantity}", type=kind, objtype=_BODY, objname=name)
        for mount in mounts:
            _watch_touch(scene, mount, name)
    for index, geom in enumerate(scene.geoms):
        geom.name = geom.name or f"geom/{index}"  # by which the drawn model finds it
    return scene


def compile_physics(scene: Any) -> mujoco.MjModel:
    """Compile `scene` without anything that only a camera would notice."""
    solid = scene.copy()
    for element in (*solid.cameras, *solid.lights):
        solid.delete(element)
    for geom in solid.geoms:
        if not (geom.contype or geom.conaffinity):
            solid.delete(geom)
    solid.compiler.discardvisual = True
    with blaming("scene"):
        return solid.compile()


def load_props(mjcf: Path, names: Sequence[str], scale: float) -> Any:
    """Return an MjSpec with the top-level bodies `names` of `mjcf`."""
    props = mujoco.MjSpec.from_file(str(mjcf))
    offered = [body.name for body in props.worldbody.bodies]
    for name in names:
        if name not in offered:
            raise ConfigError(unknown("prop", name, offered))
        body = props.body(name)
        is_loose = any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in body.joints)
        for geom in body.find_all("geom"):
            contacts.make_solid(geom, contacts.LOOSE if is_loose else contacts.FURNITURE)
    keep_only(props, names)
    _resize(props, scale)
    return props


def _resize(spec: Any, scale: float) -> None:
    """Masses and forces go with the square of `scale`, as the fingers' grip does."""
    for geom in spec.geoms:
        geom.size, geom.fromto, geom.mass = (
            geom.size * scale,
            geom.fromto * scale,
            geom.mass * scale**2,
        )
        geom.friction[1] *= scale
    for element in (
        *spec.bodies[1:],
        *spec.frames,
        *spec.geoms,
        *spec.sites,
        *spec.joints,
        *spec.cameras,
    ):
        element.pos = element.pos * scale
    for body in spec.bodies[1:]:
        body.ipos, body.mass = body.ipos * scale, body.mass * scale**2
        body.inertia, body.fullinertia = body.inertia * scale**4, body.fullinertia * scale**4
    for joint in spec.joints:
        if joint.type == mujoco.mjtJoint.mjJNT_SLIDE:
            joint.range, joint.damping = joint.range * scale, joint.damping * scale
            joint.frictionloss *= scale**2
    for mesh in spec.meshes:
        mesh.scale = mesh.scale * scale


def _load_room(mounts: Sequence[Mount]) -> Any:
    room, stance = (
        mujoco.MjSpec.from_file(str(Path(__file__).with_name("scene.xml"))),
        mounts[0].geometry.stance,
    )
    for geom in room.geoms:
        contacts.make_solid(geom, contacts.FURNITURE)
    # As large as a found layout needs, so that the cameras see the work as they do a Panda's.
    size = (
        1
        if mounts[0].geometry.robot.is_fully_named and stance.scale == 1
        else stance.work_distance / FULL_DISTANCE
    )
    _resize(room, max(size, stance.scale))
    if len(mounts) > 1:
        _lengthen(room, mounts[1].x)
    return room


def _lengthen(room: Any, between: float) -> None:
    """Make the table as long behind the second arm as behind the first, and watch from its side."""
    table, camera = room.geom("table"), room.camera("front")
    more = between / 2 - table.pos[0]
    for geom in room.geoms:
        if geom.name.startswith("far_leg"):
            geom.pos[0] += 2 * more
    table.pos[0], table.size[0] = between / 2, table.size[0] + more
    room.delete(room.geom("mount"))
    camera.pos, camera.alt.xyaxes = (
        np.multiply((0.5, -1.55, 1.05), between),
        (1, 0, 0, 0, 0.5, 0.87),
    )


def _watch_hand(scene: Any, mount: Mount) -> None:
    geometry = mount.geometry
    scene.camera(f"{mount.prefix}hylo_wrist").name = mount.named("wrist", "_")
    # These steer the controllers, so the model's fingerprint must tell them apart.
    stance = [*geometry.stance.home, *geometry.model.site(geometry.site_name).pos]
    scene.add_numeric(name=mount.named("hylo_stance"), data=stance, size=len(stance))
    for quantity in ("pos", "quat", "vel"):
        scene.add_sensor(
            name=mount.named(f"eef/{quantity}"),
            type=_MOTION[quantity],
            objtype=_SITE,
            objname=f"{mount.prefix}hylo_eef",
        )


def _watch_touch(scene: Any, mount: Mount, name: str) -> None:
    def add(quantity: str, body: int, data: int, with_children: bool = True) -> None:
        scene.add_sensor(
            name=f"{name}/{mount.named(quantity)}",
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=_BODY if with_children else mujoco.mjtObj.mjOBJ_BODY,
            objname=mount.prefix + mount.geometry.model.body(body).name,
            reftype=_BODY,
            refname=name,
            intprm=(data, 1, 1),  # of the deepest contact
        )

    if gripper := mount.geometry.gripper:
        add("left", gripper.fingers[0], _NORMAL)
        add("right", gripper.fingers[1], _NORMAL, with_children=not gripper.has_fixed_jaw)
    add("touched", mount.geometry.root, _FOUND)
