"""One MuJoCo model in OpenGL. The adapters use it too, with MuJoCo as old as 2.3.7."""

from __future__ import annotations

import weakref
from typing import NamedTuple

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.sensing.gl import gl_thread

_SPARE_GEOMS = 1000  # for tendons, flexes and skins


class Lens(NamedTuple):
    """A camera that the model doesn't have, in OpenCV's conventions."""

    position: np.ndarray
    axes: np.ndarray
    intrinsics: np.ndarray


class Canvas:
    """A model's meshes and textures, and a buffer to draw them in."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self.options = model, mujoco.MjvOption()
        self._scene = mujoco.MjvScene(model, model.ngeom + model.nsite + _SPARE_GEOMS)
        self._contexts: dict[int, mujoco.MjrContext] = {}  # by their samples for each pixel
        self.close = weakref.finalize(self, _free, self._contexts)

    def draw(self, data: mujoco.MjData, camera: str | Lens, width: int, height: int) -> np.ndarray:
        """Return an upright `(height, width, 3)` image of the poses in `data`."""
        samples = self._model.vis.quality.offsamples
        return gl_thread.run(lambda: self._draw(data, camera, width, height, samples, None))

    def measure(
        self, data: mujoco.MjData, camera: str | Lens, width: int, height: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the metres along the axis and the body at each pixel's centre, or 0 and -1."""
        return gl_thread.run(lambda: self._measure(data, camera, width, height))

    def _measure(
        self, data: mujoco.MjData, camera: str | Lens, width: int, height: int
    ) -> tuple[np.ndarray, np.ndarray]:
        scene, model, buffer = self._scene, self._model, np.empty((height, width), np.float32)
        flags = [int(mujoco.mjtRndFlag.mjRND_SEGMENT), int(mujoco.mjtRndFlag.mjRND_IDCOLOR)]
        scene.flags[flags] = True
        try:
            numbers = self._draw(data, camera, width, height, 0, buffer) @ (1, 2**8, 2**16)
        finally:
            scene.flags[flags] = False
        owners = {
            int(mujoco.mjtObj.mjOBJ_GEOM): model.geom_bodyid,
            int(mujoco.mjtObj.mjOBJ_SITE): model.site_bodyid,
        }
        bodies = np.full(scene.ngeom + 1, -1, np.int32)
        for geom in scene.geoms[: scene.ngeom]:
            if geom.segid >= 0 and geom.objtype in owners:
                bodies[geom.segid + 1] = owners[geom.objtype][geom.objid]
        near, far = scene.camera[0].frustum_near, scene.camera[0].frustum_far
        depth = near / (1 - buffer[::-1].astype(float) * (1 - near / far))
        return np.where(numbers > 0, depth, 0).astype(np.float32), bodies[numbers]

    def _draw(
        self,
        data: mujoco.MjData,
        camera: str | Lens,
        width: int,
        height: int,
        samples: int,
        depths: np.ndarray | None,
    ) -> np.ndarray:
        context = self._context(samples)
        # Exactly the frame's size, so that no earlier frame affects this one or holds memory.
        if (context.offWidth, context.offHeight) != (width, height):
            mujoco.mjr_resizeOffscreen(width, height, context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        self._look(data, camera, width, height)
        viewport = mujoco.MjrRect(0, 0, width, height)
        bottom_up = np.empty((height, width, 3), np.uint8)
        mujoco.mjr_render(viewport, self._scene, context)
        mujoco.mjr_readPixels(bottom_up, depths, viewport, context)
        return bottom_up[::-1]

    def _context(self, samples: int) -> mujoco.MjrContext:
        if samples not in self._contexts:
            quality = self._model.vis.quality
            usual, quality.offsamples = quality.offsamples, samples
            self._contexts[samples] = mujoco.MjrContext(
                self._model, mujoco.mjtFontScale.mjFONTSCALE_50
            )
            quality.offsamples = usual
        return self._contexts[samples]

    def _look(self, data: mujoco.MjData, camera: str | Lens, width: int, height: int) -> None:
        scene, model, view = self._scene, self._model, mujoco.MjvCamera()
        if isinstance(camera, str):
            view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera_id(model, camera)
        # First, or infinite planes would be centred on the last frame's camera.
        mujoco.mjv_updateCamera(model, data, view, scene)
        if isinstance(camera, Lens):
            view.type = mujoco.mjtCamera.mjCAMERA_USER
            (fx, _, cx), (_, fy, cy), _ = camera.intrinsics
            for eye in scene.camera:
                eye.pos, eye.forward, eye.up = (
                    camera.position,
                    camera.axes[:, 2],
                    -camera.axes[:, 1],
                )
                near, eye.orthographic = eye.frustum_near, 0
                eye.frustum_top = near * (cy + 0.5) / fy
                eye.frustum_bottom = near * (cy + 0.5 - height) / fy
                eye.frustum_center = near * (width / 2 - cx - 0.5) / fx
                eye.frustum_width = near * width / 2 / fx
        mujoco.mjv_updateScene(
            model, data, self.options, None, view, mujoco.mjtCatBit.mjCAT_ALL, scene
        )


def camera_id(model: mujoco.MjModel, camera: str) -> int:
    found = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, camera)
    if found < 0:
        names = [model.camera(index).name for index in range(model.ncam)]
        raise ConfigError(
            f"{unknown('camera', camera, names)} The task declares it, so add "
            f'<camera name="{camera}"/> to its model.'
        )
    return found


def _free(contexts: dict[int, mujoco.MjrContext]) -> None:
    while contexts and not gl_thread.lost:
        gl_thread.run(contexts.popitem()[1].free)
