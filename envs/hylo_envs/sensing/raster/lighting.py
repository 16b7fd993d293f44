"""A studio's lights and a view's projection, as the kernels take them."""

import mujoco
import numpy as np

from hylo_envs.engine.cameras import extrinsics, pinhole
from hylo_envs.sensing.raster.arrays import Eyes, Lights
from hylo_envs.sensing.studio import Studio
from hylo_envs.sensing.views import View, turned

_MAX_LIGHTS = 8  # as in OpenGL
_DIRECTIONAL = -2.0
_UNLIT_AMBIENT = 0.3


def eyes_of(model: mujoco.MjModel, view: View) -> Eyes:
    near, far = (model.stat.extent * each for each in (model.vis.map.znear, model.vis.map.zfar))
    focal, middle = view.intrinsics[:, (0, 1), (0, 1)], view.intrinsics[:, :2, 2] + 0.5
    unproject = np.tile(np.eye(3), (len(focal), 1, 1))
    unproject[:, (0, 1), (0, 1)], unproject[:, :2, 2] = 1 / focal, -middle / focal
    skies = np.flatnonzero(model.tex_type == int(mujoco.mjtTexture.mjTEXTURE_SKYBOX))
    return Eyes(
        np.array(view.position),
        _perspective(view.position, view.axes, view.intrinsics),
        turned(view.axes, unproject),
        near,
        far,
        int(skies[0]) if skies.size else -1,
    )


def _perspective(position: np.ndarray, axes: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
    matrices = extrinsics(position, axes)
    for i in range(2):  # the kernels count from a pixel's corner, and OpenCV from its centre
        matrices[:, i] = (
            intrinsics[:, i, i, None] * matrices[:, i]
            + (intrinsics[:, i, 2, None] + 0.5) * matrices[:, 2]
        )
    return matrices


def lights_of(studio: Studio, view: View) -> Lights:
    model, rows, head = studio.model, studio.count, studio.model.vis.headlight
    is_spot = model.light_type == int(mujoco.mjtLightType.mjLIGHT_SPOT)
    is_known = is_spot | (model.light_type == int(mujoco.mjtLightType.mjLIGHT_DIRECTIONAL))
    lamps = np.flatnonzero(is_known & (model.light_active != 0))[: _MAX_LIGHTS - head.active]
    casts = (model.light_castshadow[lamps] != 0) & (model.vis.quality.shadowsize > 0)
    lamps = lamps[np.argsort(~casts, kind="stable")]
    cutoffs = np.where(is_spot, np.cos(np.radians(model.light_cutoff)), _DIRECTIONAL)
    columns = [studio.data("light_xpos"), studio.data("light_xdir")]
    columns += [
        studio.field(f"light_{name}") for name in ("ambient", "diffuse", "specular", "attenuation")
    ]
    columns.append(
        np.broadcast_to(np.column_stack([cutoffs, model.light_exponent]), (rows, model.nlight, 2))
    )
    values = np.zeros((rows, len(lamps) + 1, 20))
    values[:, :-1] = np.concatenate(columns, axis=2)[:, lamps]
    values[:, -1, 3:6], values[:, -1, 18] = view.axes[..., 2], _DIRECTIONAL
    if head.active:
        values[:, -1, 6:15] = [*head.ambient, *head.diffuse, *head.specular]
    elif not lamps.size:
        values[:, -1, 6:9] = _UNLIT_AMBIENT
    side = (
        min(model.vis.quality.shadowsize, max(256, 4 * max(view.camera.size))) if casts.any() else 0
    )
    projections = np.empty((rows, casts.sum(), 4, 4))
    for index, lamp in enumerate(lamps[: casts.sum()]):
        projections[:, index] = _shadow_projection(
            model, lamp, values[:, index, :3], values[:, index, 3:6], side
        )
    return Lights(values, projections, side)


def _shadow_projection(
    model: mujoco.MjModel, lamp: int, position: np.ndarray, ahead: np.ndarray, side: int
) -> np.ndarray:
    right = np.cross(ahead, np.where(np.abs(ahead[:, 2:]) < 0.9, (0, 0, 1), (0, 1, 0)))
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    axes = np.stack([right, np.cross(ahead, right), ahead], axis=2)
    if model.light_type[lamp] == mujoco.mjtLightType.mjLIGHT_SPOT:
        fovy = min(2 * model.light_cutoff[lamp] * model.vis.map.shadowscale, 160)
        return _perspective(position, axes, pinhole(np.full(len(axes), fovy), side, side))
    half = model.stat.extent * model.vis.map.shadowclip
    x, y, z, one = extrinsics(position, axes).swapaxes(0, 1)
    across = [side / 2 * (each / half + one) for each in (x, y)]
    return np.stack([*across, one, 8 * half * one - z], axis=1)
