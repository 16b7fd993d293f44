"""Assembles a task's model from the table, an arm and props, with our servos and sensors.

`ctrl` holds the targets of the arm's joints, and then of its fingers.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.robots.geometry import ArmGeometry

ROBOT = "robot/"  # starts the name of everything from the robot's MJCF
SERVO_LAG = 0.05  # s: damping over stiffness
_SERVO_FREQUENCY = 40.0  # rad/s, at which that lag is critical damping
_ARMATURE = 0.1  # kg m², at least
_FINGER_STIFFNESS = 1250.0  # N/m: 25 N on a cube
_FINGER_LAG = 0.15  # s. Quicker fingers would sink into what they hit
_FINGER_ARMATURE = 0.3  # kg, for the drive. Contacts with a lighter finger would be softer
_FINGER_SLACK = 0.001  # m between a finger's last target and its stop
_FRICTION, _PAD_FRICTION = 0.5, 1.2
_STIFF_CONTACT = (0.98, 0.998, 0.001, 0.5, 2)  # solimp

# contype and conaffinity. Furniture never touches furniture, nor the arm itself but for its base.
_LOOSE, _FURNITURE, _LINK, _HAND, _BASE = (1, 3), (0, 3), (2, 0), (6, 0), (0, 5)

_BODY, _SITE = mujoco.mjtObj.mjOBJ_XBODY, mujoco.mjtObj.mjOBJ_SITE
_MOTION = {
    "pos": mujoco.mjtSensor.mjSENS_FRAMEPOS,
    "quat": mujoco.mjtSensor.mjSENS_FRAMEQUAT,
    "vel": mujoco.mjtSensor.mjSENS_FRAMELINVEL,
    "spin": mujoco.mjtSensor.mjSENS_FRAMEANGVEL,
}
_USER_SIZES = [name for name in dir(mujoco.MjSpec) if name.startswith("nuser")]
_FOUND, _NORMAL = (
    1 << int(getattr(mujoco.mjtConDataField, f"mjCONDATA_{n}")) for n in ("FOUND", "NORMAL")
)


def assemble(
    geometry: ArmGeometry, mjcf: Path, props: Sequence[str], watched: Sequence[str]
) -> Any:
    """Return an MjSpec with the bodies `props` of `mjcf`, and sensors on the bodies `watched`."""
    scene, robot = _load_props(mjcf, props), _rig(geometry)  # so that props keep their names
    room = mujoco.MjSpec.from_file(str(Path(__file__).with_name("scene.xml")))
    for geom in room.geoms:
        _make_solid(geom, _FURNITURE)
    for spec in (scene, room):
        for size in _USER_SIZES:  # MuJoCo warns of any that differ
            setattr(spec, size, getattr(robot, size))
    for spec in (scene, robot):
        spec.option, spec.visual, spec.stat = room.option, room.visual, room.stat
        spec.memory = room.memory
    for prefix, spec in (("room/", room), (ROBOT, robot)):
        scene.attach(spec, prefix=prefix, frame=scene.worldbody.add_frame())
    scene.camera("room/front").name, scene.camera(f"{ROBOT}hylo_wrist").name = "front", "wrist"
    _add_servos(scene, geometry)
    # These steer the controllers, so the model's fingerprint must tell them apart.
    stance = [*geometry.stance[0], *geometry.model.site(geometry.robot.site).pos]
    scene.add_numeric(name="hylo_stance", data=stance, size=len(stance))
    for quantity in ("pos", "quat", "vel"):
        scene.add_sensor(
            name=f"eef/{quantity}",
            type=_MOTION[quantity],
            objtype=_SITE,
            objname=f"{ROBOT}hylo_eef",
        )
    for name in watched:
        _watch(scene, geometry, name)
    for index, geom in enumerate(scene.geoms):
        geom.name = (
            geom.name or f"geom/{index}"
        )  # the drawn model finds each simulated geom by name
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
    return solid.compile()


def _rig(geometry: ArmGeometry) -> Any:
    """Return the robot's MjSpec, with our contacts and joints, and without its own actuators."""
    spec, model = geometry.spec.copy(), geometry.model
    for element in (*spec.actuators, *spec.sensors, *spec.keys):
        spec.delete(element)
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
    arm_bodies, finger_bodies = (
        model.jnt_bodyid[ids] for ids in (geometry.joints, geometry.fingers)
    )
    for index, body in enumerate(spec.bodies):
        if model.body_rootid[index] != geometry.root:
            continue
        body.name = body.name or f"body/{index}"
        body.gravcomp = 1
        _fix_inertia(body, model.body(index))
        moved_by = model.body_weldid[index]
        is_finger = moved_by in finger_bodies
        is_base = moved_by in (0, *arm_bodies[:2])
        kind = _BASE if is_base else _HAND if is_finger or moved_by == arm_bodies[-1] else _LINK
        for geom in body.geoms:
            _make_solid(geom, kind, _PAD_FRICTION if is_finger else _FRICTION)
    for name in geometry.robot.joints + geometry.robot.gripper:
        joint = spec.joint(name)
        joint.damping, joint.stiffness = 0 * joint.damping, 0 * joint.stiffness
        joint.frictionloss, joint.actfrclimited = 0, mujoco.mjtLimited.mjLIMITED_FALSE
        joint.armature = max(joint.armature, _ARMATURE)
        if name in geometry.robot.gripper:
            joint.armature, joint.margin = _FINGER_ARMATURE, 0
            joint.range += (-_FINGER_SLACK, _FINGER_SLACK)
    _add_hand_frame(spec, geometry)
    _keep_only(spec, [spec.bodies[geometry.root].name])
    return spec


def _fix_inertia(body: Any, compiled: Any) -> None:
    """It may come from geoms that the physics leaves out."""
    if not body.explicitinertial:
        body.explicitinertial, body.mass, body.inertia = True, compiled.mass[0], compiled.inertia
        body.ipos, body.iquat = compiled.ipos, compiled.iquat


def _add_hand_frame(spec: Any, geometry: ArmGeometry) -> None:
    site, turn, quat = geometry.model.site(geometry.robot.site), np.zeros(4), np.zeros(4)
    mujoco.mju_mat2Quat(turn, geometry.stance[1].ravel())
    mujoco.mju_mulQuat(quat, site.quat, turn)
    frame = spec.bodies[site.bodyid[0]].add_frame(pos=site.pos, quat=quat)
    frame.add_site(name="hylo_eef", group=3)
    # Ahead of the palm, looking at the fingertips, with the hand's x up in the image.
    frame.add_camera(
        name="hylo_wrist", pos=(0.07, 0, -0.07), xyaxes=(0, 1, 0, 0.94, 0, 0.34), fovy=80
    )


def _add_servos(scene: Any, geometry: ArmGeometry) -> None:
    def add(joint: str, stiffness: float, lag: float, force: float = math.inf) -> None:
        servo = scene.add_actuator(target=ROBOT + joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(stiffness, kv=lag * stiffness)
        if math.isfinite(force):
            servo.forcerange = (-force, force)

    for name, joint, inertia in zip(
        geometry.robot.joints, geometry.joints.tolist(), geometry.inertias(), strict=True
    ):
        inertia += scene.joint(ROBOT + name).armature
        add(name, round(_SERVO_FREQUENCY**2 * inertia), SERVO_LAG, geometry.torque_limit(joint))
    for name in geometry.robot.gripper:
        add(name, _FINGER_STIFFNESS, _FINGER_LAG)


def _load_props(mjcf: Path, names: Sequence[str]) -> Any:
    props = mujoco.MjSpec.from_file(str(mjcf))
    offered = [body.name for body in props.worldbody.bodies]
    for name in names:
        if name not in offered:
            raise ConfigError(unknown("prop", name, offered))
        body = props.body(name)
        is_loose = any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in body.joints)
        for geom in body.find_all("geom"):
            _make_solid(geom, _LOOSE if is_loose else _FURNITURE)
    _keep_only(props, names)
    return props


def _keep_only(spec: Any, bodies: Sequence[str]) -> None:
    """Delete the other top-level bodies, and any floor or light."""
    world = spec.worldbody
    for element in (*world.geoms, *world.sites, *world.cameras, *spec.lights):
        spec.delete(element)
    for body in world.bodies:
        if body.name not in bodies:
            spec.delete(body)


def _make_solid(geom: Any, kind: tuple[int, int], friction: float = _FRICTION) -> None:
    if geom.contype or geom.conaffinity:
        geom.contype, geom.conaffinity = kind
        geom.friction[0], geom.condim, geom.priority, geom.margin, geom.gap = friction, 3, 0, 0, 0
        geom.solref, geom.solimp = (0.01, 1), _STIFF_CONTACT


def _watch(scene: Any, geometry: ArmGeometry, name: str) -> None:
    for quantity, kind in _MOTION.items():
        scene.add_sensor(name=f"{name}/{quantity}", type=kind, objtype=_BODY, objname=name)
    left, right = (scene.joint(ROBOT + finger).parent for finger in geometry.robot.gripper)
    root = next(body for body in scene.worldbody.bodies if body.name.startswith(ROBOT))
    for quantity, body, data in (
        ("left", left, _NORMAL),
        ("right", right, _NORMAL),
        ("touched", root, _FOUND),
    ):
        scene.add_sensor(
            name=f"{name}/{quantity}",
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            objtype=_BODY,  # with all that hangs from it
            objname=body.name,
            reftype=_BODY,
            refname=name,
            intprm=(data, 1, 1),  # of the deepest contact
        )
