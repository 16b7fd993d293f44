"""Changes to a maker's model: a hand added, joints locked, and shapes made fit to collide."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_envs.robots.meshes import convex_pieces
from hylo_envs.robots.skeleton import Skeleton, quat_of
from hylo_envs.robots.sources import blaming, match_settings

HIDDEN_GROUP = 3  # cameras draw the groups 0 to 2
HAND = "gripper/"  # starts the name of everything from an attached hand
_MAX_HULL_CORNERS = 64
_MAX_MOUNT = 0.1  # m between a flange and a hand's base


def compile_skeleton(spec: Any, what: str = "robot") -> Skeleton:
    with blaming(what):
        return Skeleton(spec.compile())


def name_the_nameless(spec: Any) -> None:
    for kind, elements in (("body", spec.bodies), ("joint", spec.joints)):
        for index, element in enumerate(elements):
            element.name = element.name or f"{kind}/{index}"


def drop_keyframes(spec: Any) -> None:
    """Those of a model that this one attaches exist only once it has been compiled."""
    compile_skeleton(spec)
    for key in spec.keys:
        spec.delete(key)


def keep_only(spec: Any, bodies: Sequence[str]) -> None:
    """Delete the other top-level bodies, and any floor or light."""
    world = spec.worldbody
    for element in (*world.geoms, *world.sites, *world.cameras, *spec.lights):
        spec.delete(element)
    for body in world.bodies:
        if body.name not in bodies:
            spec.delete(body)


def lock(spec: Any, skeleton: Skeleton, joints: Iterable[int]) -> None:
    """Fix these joints where they are."""
    joints = list(joints)
    names = skeleton.names(joints)
    actuators = {each for joint in joints for each in skeleton.actuators_of(joint)}
    for element in [spec.actuators[each] for each in actuators] + list(spec.sensors):
        spec.delete(element)
    delete_couplings(spec, skeleton, joints)
    for name in names:
        spec.delete(spec.joint(name))


def delete_couplings(spec: Any, skeleton: Skeleton, joints: Iterable[int]) -> None:
    """Delete the equalities and the tendons that tie these joints, or their links, to anything."""
    model, joints = skeleton.model, list(joints)
    links = model.jnt_bodyid[joints]
    link_by_kind = {
        int(mujoco.mjtObj.mjOBJ_BODY): model.body_weldid,
        int(mujoco.mjtObj.mjOBJ_SITE): model.body_weldid[model.site_bodyid],
    }
    tendons = [
        each
        for each in range(model.ntendon)
        if np.isin(skeleton.joints_of_tendon(each), joints).any()
    ]
    doomed = [spec.tendons[each] for each in tendons]
    for index, equality in enumerate(spec.equalities):
        ends = [each for each in (model.eq_obj1id[index], model.eq_obj2id[index]) if each >= 0]
        if equality.type == mujoco.mjtEq.mjEQ_JOINT:
            is_tied = np.isin(ends, joints).any()
        elif equality.type == mujoco.mjtEq.mjEQ_TENDON:
            is_tied = np.isin(ends, tendons).any()
        else:
            is_tied = np.isin(link_by_kind[model.eq_objtype[index]][ends], links).any()
        if is_tied:
            doomed.append(equality)
    for element in doomed:
        spec.delete(element)


def frame_on(
    spec: Any, skeleton: Skeleton, link: int, position: np.ndarray, axes: np.ndarray
) -> Any:
    """Add a frame to `link`, at a pose in the world. Rounded, to be the same on every platform."""
    data = skeleton.data
    to_link = data.xmat[link].reshape(3, 3).T
    return spec.body(skeleton.model.body(link).name).add_frame(
        pos=(to_link @ (position - data.xpos[link])).round(6), quat=quat_of(to_link @ axes).round(9)
    )


def attach_hand(spec: Any, flange: Any, hand: Any) -> None:
    """Put the base of the MjSpec `hand` on the frame `flange`, with its fingers along z."""
    for element in (*hand.keys, *hand.sensors):
        hand.delete(element)
    name_the_nameless(hand)
    skeleton = compile_skeleton(hand, "gripper")
    model, data = skeleton.model, skeleton.data
    if not model.ngeom:
        raise ConfigError("The gripper's model has no shape. Leave out gripper= for a bare arm.")
    roots = model.body_rootid[model.jnt_bodyid]
    root = int(np.bincount(roots).argmax()) if roots.size else 1
    way = (
        data.geom_xpos[model.body_rootid[model.geom_bodyid] == root].mean(axis=0) - data.xpos[root]
    )
    out, upright = np.sign(way) * (np.abs(way) == np.abs(way).max()), np.zeros(4)
    body = hand.body(model.body(root).name)
    lock(hand, skeleton, np.flatnonzero(model.jnt_bodyid == root))  # a demo's way to move it about
    if out[2] < 1 or np.linalg.norm(body.pos) > _MAX_MOUNT:  # it is posed in a scene, not mounted
        mujoco.mju_quatZ2Vec(upright, out)
        mujoco.mju_mulQuat(body.quat, upright * (1, -1, -1, -1), data.xquat[root])
        body.pos, body.alt.type = (0, 0, 0), mujoco.mjtOrientation.mjORIENTATION_QUAT
    keep_only(hand, [body.name])
    match_settings(spec, hand)
    spec.attach(hand, prefix=HAND, frame=flange)


def turn_base(spec: Any, skeleton: Skeleton, root: int, quarter_turns: int) -> None:
    half, quat = quarter_turns * math.pi / 4, np.zeros(4)
    mujoco.mju_mulQuat(
        quat, np.array([math.cos(half), 0, 0, math.sin(half)]), skeleton.data.xquat[root]
    )
    body = spec.body(skeleton.model.body(root).name)
    body.quat, body.alt.type = quat, mujoco.mjtOrientation.mjORIENTATION_QUAT


def tidy_shapes(spec: Any, skeleton: Skeleton) -> None:
    """Keep cameras from the shapes that only collide, and make those quick to collide."""
    model = skeleton.model
    links = model.body_weldid[model.geom_bodyid]
    is_look = ~skeleton.is_solid & (model.geom_group < HIDDEN_GROUP) & (model.geom_rgba[:, 3] == 1)
    for geom, link, is_solid in zip(spec.geoms, links, skeleton.is_solid, strict=True):
        if is_solid and is_look[links == link].any():
            geom.group = HIDDEN_GROUP
    solid = {spec.geoms[geom].meshname for geom in np.flatnonzero(skeleton.is_solid)}
    for mesh in spec.meshes:  # MuJoCo would read any that we touch from its file again
        if mesh.name in solid and not 0 < mesh.maxhullvert < _MAX_HULL_CORNERS:
            mesh.maxhullvert = _MAX_HULL_CORNERS


def split_concave(spec: Any, skeleton: Skeleton, geoms: Iterable[int]) -> None:
    """Make these meshes collide as convex pieces. MuJoCo would fill in their hollows."""
    model = skeleton.model
    chosen = [(each, spec.geoms[each]) for each in geoms if model.geom_dataid[each] >= 0]
    for index, geom in chosen:
        pieces = convex_pieces(*skeleton.mesh_of(index))
        if len(pieces) == 1:
            continue
        body = spec.body(model.body(model.geom_bodyid[index]).name)
        for number, corners in enumerate(pieces):
            mesh = spec.add_mesh(name=f"piece/{index}/{number}", uservert=corners.ravel())
            piece = body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, mass=0)
            piece.pos, piece.quat = model.geom_pos[index], model.geom_quat[index]
            piece.contype, piece.conaffinity = geom.contype, geom.conaffinity
            piece.group, piece.friction = HIDDEN_GROUP, geom.friction
        geom.contype = geom.conaffinity = 0
