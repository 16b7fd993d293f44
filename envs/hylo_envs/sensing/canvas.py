"""One MuJoCo model in OpenGL. The adapters use it too, with MuJoCo as old as 2.3.7."""

from __future__ import annotations

import weakref

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.sensing.gl import gl_thread

_SPARE_GEOMS = 1000  # for tendons, flexes and skins


class Canvas:
    """A model's meshes and textures, and a buffer to draw them in."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self.options = model, mujoco.MjvOption()
        self._scene = mujoco.MjvScene(model, model.ngeom + model.nsite + _SPARE_GEOMS)
        self._context = gl_thread.run(
            lambda: mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        )
        self.close = weakref.finalize(self, _free, self._context)

    def view(self, camera: str) -> mujoco.MjvCamera:
        view = mujoco.MjvCamera()
        view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera_id(self._model, camera)
        return view

    def draw(
        self, data: mujoco.MjData, view: mujoco.MjvCamera, width: int, height: int
    ) -> np.ndarray:
        """Return an upright `(height, width, 3)` image of the poses in `data`."""
        return gl_thread.run(lambda: self._draw(data, view, width, height))

    def _draw(
        self, data: mujoco.MjData, view: mujoco.MjvCamera, width: int, height: int
    ) -> np.ndarray:
        context, scene, model = self._context, self._scene, self._model
        # Exactly the frame's size, so that no earlier frame affects this one or holds memory.
        if (context.offWidth, context.offHeight) != (width, height):
            mujoco.mjr_resizeOffscreen(width, height, context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        # First, or infinite planes would be centred on the last frame's camera.
        mujoco.mjv_updateCamera(model, data, view, scene)
        mujoco.mjv_updateScene(
            model, data, self.options, None, view, mujoco.mjtCatBit.mjCAT_ALL, scene
        )
        viewport = mujoco.MjrRect(0, 0, width, height)
        bottom_up = np.empty((height, width, 3), np.uint8)
        mujoco.mjr_render(viewport, scene, context)
        mujoco.mjr_readPixels(bottom_up, None, viewport, context)
        return bottom_up[::-1]


def camera_id(model: mujoco.MjModel, camera: str) -> int:
    found = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, camera)
    if found < 0:
        names = [model.camera(index).name for index in range(model.ncam)]
        raise ConfigError(
            f"{unknown('camera', camera, names)} The task declares it, so add "
            f'<camera name="{camera}"/> to its model.'
        )
    return found


def _free(context: mujoco.MjrContext) -> None:
    if not gl_thread.lost:
        gl_thread.run(context.free)
