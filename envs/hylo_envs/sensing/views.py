"""Where a camera is in each of a studio's rows, and how it projects."""

from typing import NamedTuple

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.engine.cameras import Camera, opencv_axes, pinhole
from hylo_envs.sensing.canvas import camera_id
from hylo_envs.sensing.studio import Studio

_USUAL_FOVY = 45.0


class View(NamedTuple):
    """Each array has a row for each of the studio's. The axes and the intrinsics are OpenCV's."""

    camera: Camera
    position: np.ndarray
    axes: np.ndarray
    intrinsics: np.ndarray
    own: str | None  # the name of the model's camera, if it is just that


class Frames(NamedTuple):
    colour: np.ndarray  # `(k, height, width, 3)`
    depth: np.ndarray | None = None  # `(k, height, width)` metres, and 0 where there is nothing
    bodies: np.ndarray | None = None  # `(k, height, width)` ids, and -1 where there is nothing


def view_of(studio: Studio, name: str, camera: Camera) -> View:
    (height, width), rows, is_flat = camera.size, studio.count, False
    if camera.pos is None:
        index = camera_id(studio.model, name)
        position = studio.data("cam_xpos")[:, index]
        axes = opencv_axes(studio.data("cam_xmat")[:, index].reshape(rows, 3, 3))
        intrinsics = _modelled_lens(studio, index, height, width)
        is_flat = studio.model.cam_projection[index] == mujoco.mjtProjection.mjPROJ_ORTHOGRAPHIC
    else:
        body = _body_id(studio.model, camera.body or "world")
        frame = studio.data("xmat")[:, body].reshape(rows, 3, 3)
        position = studio.data("xpos")[:, body] + (frame * camera.pos).sum(axis=2)
        axes, intrinsics = turned(frame, _aim(camera)), pinhole(_USUAL_FOVY, height, width)
    if camera.fovy or camera.intrinsics:
        intrinsics = np.array(camera.intrinsics or pinhole(camera.fovy, height, width))
    if is_flat and (camera.calibration or camera.depth or not camera.is_as_modelled):
        raise ConfigError(f"The camera {name!r} is orthographic, so it has no depth and no lens.")
    own = name if camera.is_as_modelled else None
    return View(camera, position, axes, np.broadcast_to(intrinsics, (rows, 3, 3)), own)


def turned(first: np.ndarray, then: np.ndarray) -> np.ndarray:
    """Multiply `(…, 3, 3)` matrices. BLAS might round a row differently in another batch."""
    return (first[..., None] * then[..., None, :, :]).sum(axis=-2)


def _modelled_lens(studio: Studio, index: int, height: int, width: int) -> np.ndarray:
    matrices = pinhole(studio.field("cam_fovy")[:, index], height, width)
    if (sensor := studio.model.cam_sensorsize[index]).all():
        focal, offset = studio.model.cam_intrinsic[index].reshape(2, 2) / sensor * (width, height)
        matrices[:, (0, 1), (0, 1)] = focal
        matrices[:, :2, 2] -= offset
    return matrices


def _aim(camera: Camera) -> np.ndarray:
    """Return a new camera's axes. With `look_at`, z is up in its image, or else x is."""
    if camera.quat:
        axes, wxyz = np.zeros(9), np.roll(camera.quat, 1)
        mujoco.mju_quat2Mat(axes, wxyz / np.linalg.norm(wxyz))
        return axes.reshape(3, 3)
    ahead = np.array(camera.look_at) - np.array(camera.pos)
    right = np.cross(ahead, (0, 0, 1) if ahead[:2].any() else (1, 0, 0))
    axes = np.stack([right, np.cross(ahead, right), ahead], axis=1)
    return axes / np.linalg.norm(axes, axis=0)


def body_names(model: mujoco.MjModel) -> tuple[str, ...]:
    return tuple(model.body(index).name for index in range(model.nbody))


def _body_id(model: mujoco.MjModel, name: str) -> int:
    """An arm task puts "robot/" before the names from the robot's file."""
    for each in (name, f"robot/{name}"):
        if (found := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, each)) >= 0:
            return int(found)
    raise ConfigError(unknown("body", name, body_names(model)))
