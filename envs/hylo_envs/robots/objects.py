"""A user's object, from a mesh or an MJCF file: its solid shape, its mass, and how it rests."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from pydantic import PositiveFloat, ValidationError

from hylo_core import ConfigError
from hylo_core.protocol.contracts import Settings
from hylo_core.protocol.errors import field_problems
from hylo_envs.robots import contacts, editing
from hylo_envs.robots.meshes import coloured_parts
from hylo_envs.robots.mounts import hide_markers
from hylo_envs.robots.skeleton import FREE, Skeleton, quat_of
from hylo_envs.robots.sources import load_model, match_settings

MAX_OBJECTS = 64
_SIZES = 0.005, 0.5  # m, of an object's longest side
_MESH_MASS = 0.1  # kg, like the cube
_RED = (0.9, 0.22, 0.18, 1)
_TWIST_FRICTION = 0.02  # m. A mesh meets a finger at one point, about which it would swing


class ObjectFile(Settings):
    model_config = Settings.model_config | {"allow_inf_nan": False}

    file: Path
    scale: PositiveFloat = 1.0  # of a mesh, to metres
    mass: PositiveFloat | None = None  # kg


@dataclass(frozen=True)
class Shape:
    """Its frame is at its centre of mass, as it rests, and it is narrowest along y."""

    spec: Any  # one weightless top-level body, placed in that frame
    mass: float
    inertia: np.ndarray
    inertial_quat: np.ndarray
    pieces: list[np.ndarray]  # the `(k, 3)` corners of each convex piece

    @property
    def rest_height(self) -> float:
        return -float(min(piece[:, 2].min() for piece in self.pieces))


def read_objects(objects: Any) -> list[Shape]:
    """Take paths, or dicts of an ObjectFile's fields."""
    listed = [objects] if isinstance(objects, str | os.PathLike | dict) else objects
    if not (isinstance(listed, list | tuple) and 0 < len(listed) <= MAX_OBJECTS):
        raise ConfigError(f"objects must list 1 to {MAX_OBJECTS} files, not {objects!r:.80}.")
    try:
        files = [
            ObjectFile(**(each if isinstance(each, dict) else {"file": each})) for each in listed
        ]
    except ValidationError as error:
        raise ConfigError(f"In objects, {field_problems(error)}.") from error
    return [_read_shape(each) for each in files]


def put_in(props: Any, name: str, shapes: list[Shape]) -> None:
    """Give the free body `name` a child for each shape, in place of its own geoms."""
    body = props.body(name)
    for geom in body.geoms:
        props.delete(geom)
    # Each episode writes the mass and the inertia of its own object over these.
    body.explicitinertial, body.simple, body.mass = True, False, 1
    body.ipos, body.inertia = np.zeros(3), np.ones(3)
    for index, shape in enumerate(shapes):
        match_settings(props, spec := shape.spec.copy())
        holder = body.add_body(name=f"{name}/{index}")
        props.attach(spec, prefix=f"{name}/{index}/", frame=holder.add_frame())


def _read_shape(given: ObjectFile) -> Shape:
    path = given.file.expanduser().absolute()
    is_model = path.suffix.lower() in (".xml", ".mjz", ".urdf")
    if is_model and given.scale != 1:
        raise ConfigError(f"scale is for a mesh file. Resize {path} in the file itself.")
    spec = _from_model(path) if is_model else _from_mesh(path, given.scale)
    skeleton = editing.compile_skeleton(spec, f"object {path}")
    solid = np.flatnonzero(skeleton.is_solid)
    longest = np.ptp(skeleton.points(solid), axis=0).max() if solid.size else 0
    if not _SIZES[0] <= longest <= _SIZES[1]:
        raise ConfigError(
            f"What collides in {path} is {longest:.3g} m long, and an object must be from "
            f'{_SIZES[0]} to {_SIZES[1]} m. For millimetres, give {{"file": …, "scale": 0.001}}.'
        )
    editing.tidy_shapes(spec, skeleton)
    editing.split_concave(spec, skeleton, solid)
    hide_markers(spec)
    for geom in spec.geoms:
        geom.condim, geom.friction[1] = 4, _TWIST_FRICTION
        contacts.make_solid(geom, contacts.LOOSE)
    shape = _at_rest(spec, path)
    mass = given.mass or (shape.mass if is_model else _MESH_MASS)
    return Shape(
        shape.spec, mass, shape.inertia * mass / shape.mass, shape.inertial_quat, shape.pieces
    )


def _from_mesh(path: Path, scale: float) -> Any:
    spec = mujoco.MjSpec()
    body = spec.worldbody.add_body(name="object")
    for index, (file, colour) in enumerate(coloured_parts(path)):
        mesh = spec.add_mesh(name=str(index), file=str(file), scale=np.full(3, scale))
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # a scan seldom has a volume
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=mesh.name, rgba=colour or _RED)
    return spec


def _from_model(path: Path) -> Any:
    spec = load_model(path, "object")
    editing.name_the_nameless(spec)
    bodies = [body.name for body in spec.worldbody.bodies]
    if len(bodies) != 1 or any(joint.type != FREE for joint in spec.joints):
        raise ConfigError(f"{path} must hold one top-level body, with no joint but a free one.")
    for element in (*spec.keys, *spec.sensors, *spec.joints, *spec.cameras):
        spec.delete(element)
    editing.keep_only(spec, bodies)
    return spec


def _at_rest(spec: Any, path: Path) -> Shape:
    """Set the object down as its file has it, and let it fall over if it will."""
    trial, root = spec.copy(), spec.worldbody.first_body()
    trial.worldbody.first_body().add_freejoint()
    floor = trial.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1))
    contacts.make_solid(floor, contacts.FURNITURE)
    trial.compiler.fusestatic = True
    for site in trial.sites:
        trial.delete(site)
    skeleton = editing.compile_skeleton(trial, f"object {path}")
    model, data, geoms = skeleton.model, skeleton.data, skeleton.geoms_of(1)
    data.qpos[2] -= skeleton.points(geoms)[:, 2].min()
    model.dof_damping[3:] = 20 * model.body_inertia[1].min()  # or a ball would roll for ever
    mujoco.mj_step(model, data, nstep=1000)
    mujoco.mj_kinematics(model, data)
    turn, centre = _narrowest_along_y(skeleton.points(geoms)), data.xipos[1]
    root.pos = (turn @ (data.xpos[1] - centre)).round(5)
    root.quat = quat_of(turn @ data.xmat[1].reshape(3, 3)).round(5)
    root.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
    for body in spec.bodies[1:]:
        body.explicitinertial, body.mass, body.ipos, body.inertia = (
            True,
            0,
            np.zeros(3),
            np.zeros(3),
        )
        body.fullinertia[0] = math.nan
    spec.compiler.boundmass = spec.compiler.boundinertia = 0
    return Shape(
        spec,
        float(model.body_mass[1]),
        model.body_inertia[1].copy(),
        quat_of(turn @ data.ximat[1].reshape(3, 3)).round(5),
        [(_outline(skeleton, geom) - centre) @ turn.T for geom in geoms],
    )


def _outline(skeleton: Skeleton, geom: int) -> np.ndarray:
    """Return points whose convex hull is the geom, round ones too."""
    model, data, kinds = skeleton.model, skeleton.data, mujoco.mjtGeom
    kind, half = model.geom_type[geom], model.geom_aabb[geom, 3:]
    if kind in (kinds.mjGEOM_MESH, kinds.mjGEOM_BOX):
        return skeleton.points([geom])
    around, up = np.meshgrid(np.linspace(0, math.tau, 24), np.linspace(-1.571, 1.571, 12))
    ball = np.stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)], -1)
    points = ball * half
    if kind == kinds.mjGEOM_CYLINDER:
        points = np.stack([np.cos(around), np.sin(around), np.sign(up)], -1) * half
    elif kind == kinds.mjGEOM_CAPSULE:
        points = ball * half[0] + np.sign(up)[..., None] * (0, 0, half[2] - half[0])
    return points.reshape(-1, 3) @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]


def _narrowest_along_y(points: np.ndarray) -> np.ndarray:
    """Return the turn about z that does that. Of turns that nearly do, it is the first."""
    yaws = np.radians(np.arange(0, 180, 5))
    widths = np.ptp(points[:, :2] @ [np.sin(yaws), np.cos(yaws)], axis=0)
    yaw = yaws[np.argmax(widths < widths.min() + 0.001)]
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
