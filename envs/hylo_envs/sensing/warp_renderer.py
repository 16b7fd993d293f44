"""Draws a studio with MuJoCo Warp's batch renderer, which casts rays and needs no OpenGL."""

import functools

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

from hylo_core import ConfigError
from hylo_envs.engine.cameras import opencv_axes, pinhole
from hylo_envs.physics.warp.device import put_model
from hylo_envs.sensing.canvas import camera_id
from hylo_envs.sensing.studio import POSE_FIELDS, Studio
from hylo_envs.sensing.views import Frames, View

_MAX_PIXELS = 2**25  # in one launch
_FAR = 1024.0  # m. Warp gives depth as a share of a distance that we choose


class WarpRenderer:
    def __init__(self, studio: Studio, threads: int | None) -> None:
        self._studio = studio
        self._stage = functools.lru_cache(8)(functools.partial(_Stage, studio.model))

    def draw(self, view: View) -> Frames:
        studio, (height, width), parts = self._studio, view.camera.size, []
        camera = camera_id(studio.model, view.own) if view.own else self._stand_in(view)
        fields = {name: studio.field(name) for name in studio.varied}
        # A power of two, so that resets of any number of slots share a few stages.
        worlds = min(2 ** (studio.count - 1).bit_length(), _MAX_PIXELS // (width * height))
        measures = view.camera.depth or view.camera.segmentation
        stage = self._stage(camera, width, height, worlds, tuple(fields), measures)
        for start in range(0, studio.count, worlds):
            rows = np.resize(np.arange(start, studio.count), worlds)
            for field, values in fields.items():
                getattr(stage.model, field).assign(values[rows])
            for field in POSE_FIELDS:
                getattr(stage.data, field).assign(studio.data(field)[rows])
            parts.append(stage.draw(view.position[rows], opencv_axes(view.axes[rows])))
        return Frames(*(np.concatenate(each)[: studio.count] for each in zip(*parts, strict=True)))

    def _stand_in(self, view: View) -> int:
        """Give one of the model's cameras the lens of `view`, and return it."""
        model, (height, width) = self._studio.model, view.camera.size
        fovy = 2 * np.degrees(np.arctan(height / 2 / view.intrinsics[:, 1, 1]))
        plain = np.flatnonzero(~model.cam_sensorsize.any(axis=1))
        if not (plain.size and np.allclose(pinhole(fovy, height, width), view.intrinsics)):
            raise ConfigError(
                "Warp's renderer needs a centred lens with square pixels, and a model with a "
                'camera of its own. Pass renderer="batch".'
            )
        self._studio.vary("cam_fovy")[:, plain[0]] = fovy
        return int(plain[0])

    def close(self) -> None:
        self._stage.cache_clear()


class _Stage:
    """One camera at one size, for a fixed number of worlds."""

    def __init__(
        self,
        model: mujoco.MjModel,
        camera: int,
        width: int,
        height: int,
        worlds: int,
        own: tuple[str, ...],
        measures: bool,
    ) -> None:
        self.model = put_model(model, own, worlds)
        self.data = mjw.make_data(model, worlds, nconmax=0, njmax=0)
        self._context = mjw.create_render_context(
            model,
            worlds,
            (width, height),
            render_rgb=True,
            render_depth=measures,
            render_seg=measures,
            cam_active=[camera],
            deterministic=True,
            use_precomputed_rays=not any(field.startswith("cam_") for field in own),
            enable_specular=False,  # OpenGL shades by vertex, so it shows none on a flat face
        )
        self._shape, self._measures = (worlds, height, width), measures
        self._bodies = np.append(model.geom_bodyid, -1).astype(np.int32)

    def draw(self, positions: np.ndarray, axes: np.ndarray) -> list[np.ndarray]:
        mjw.fwd_kinematics(self.model, self.data)
        for poses, values in ((self.data.cam_xpos, positions), (self.data.cam_xmat, axes)):
            poses.assign(np.repeat(values[:, None], poses.shape[1], axis=1))
        mjw.refit_bvh(self.model, self.data, self._context)
        mjw.render(self.model, self.data, self._context)
        mjw.get_rgb(self._context, 0, rgb := wp.zeros(self._shape, dtype=wp.vec3))
        drawn = [(rgb.numpy() * 255 + 0.5).astype(np.uint8)]
        if self._measures:
            mjw.get_depth(self._context, 0, _FAR, depth := wp.zeros(self._shape, dtype=float))
            mjw.get_segmentation(self._context, 0, geoms := wp.zeros(self._shape, dtype=wp.vec2i))
            drawn += [depth.numpy() * np.float32(_FAR), self._bodies[geoms.numpy()[..., 0]]]
        return drawn
