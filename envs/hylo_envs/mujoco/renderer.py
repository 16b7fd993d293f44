"""Draws the slots of a `mujoco.batch` through the model's cameras."""

import copy
import weakref
from typing import Any

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.errors import unknown
from hylo_envs.mujoco.gl import gl_thread

_SPARE_GEOMS = 1000  # for tendons, flexes and skins


class Renderer:
    """One model's meshes and textures in OpenGL, and a buffer to draw them in.

    With `looks`, that model is drawn instead, in the pose of the one that is simulated.
    """

    def __init__(self, simulated: mujoco.MjModel, looks: mujoco.MjModel | None = None) -> None:
        self._slot = copy.copy(simulated), mujoco.MjData(simulated)  # one at a time
        self._model, self._data = (looks, mujoco.MjData(looks)) if looks else self._slot
        self._geoms = _namesakes(simulated, looks) if looks else None
        model = self._model
        self._scene = mujoco.MjvScene(model, model.ngeom + model.nsite + _SPARE_GEOMS)
        self._options = mujoco.MjvOption()
        self._options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False
        self._context = gl_thread.run(
            lambda: mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        )
        self.close = weakref.finalize(self, _free, self._context)

    def render(
        self, batch: Any, camera: str, width: int, height: int, slots: np.ndarray
    ) -> np.ndarray:
        """Return `(len(slots), height, width, 3)` upright images."""
        view = self._view(camera)
        return gl_thread.run(lambda: self._draw(batch, view, width, height, slots))

    def _view(self, camera: str) -> mujoco.MjvCamera:
        model, view = self._model, mujoco.MjvCamera()
        view.type = mujoco.mjtCamera.mjCAMERA_FIXED
        view.fixedcamid = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, camera)
        if view.fixedcamid < 0:
            names = [model.camera(index).name for index in range(model.ncam)]
            raise ConfigError(
                f"{unknown('camera', camera, names)} The task declares it, so add "
                f'<camera name="{camera}"/> to its model.'
            )
        return view

    def _draw(
        self, batch: Any, view: mujoco.MjvCamera, width: int, height: int, slots: np.ndarray
    ) -> np.ndarray:
        context, scene, model, data = self._context, self._scene, self._model, self._data
        # Exactly the frame's size, so that no earlier frame affects this one or holds memory.
        if (context.offWidth, context.offHeight) != (width, height):
            mujoco.mjr_resizeOffscreen(width, height, context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        viewport = mujoco.MjrRect(0, 0, width, height)
        frames = np.empty((len(slots), height, width, 3), np.uint8)
        bottom_up = np.empty(frames.shape[1:], np.uint8)
        for frame, slot in zip(frames, slots.tolist(), strict=True):
            self._load(batch, slot)
            mujoco.mj_fwdKinematics(model, data)  # a large batch keeps only the state
            # First, or infinite planes would be centred on the last frame's camera.
            mujoco.mjv_updateCamera(model, data, view, scene)
            mujoco.mjv_updateScene(
                model, data, self._options, None, view, mujoco.mjtCatBit.mjCAT_ALL, scene
            )
            mujoco.mjr_render(viewport, scene, context)
            mujoco.mjr_readPixels(bottom_up, None, viewport, context)
            frame[...] = bottom_up[::-1]
        return frames

    def _load(self, batch: Any, slot: int) -> None:
        model, data = self._slot
        # The slot's own sizes and colours. Copying is quicker than asking if it has any.
        batch.get_model(slot, model)
        batch.get_data(slot, data)
        if self._geoms is not None:
            simulated, drawn = self._geoms
            self._model.geom_size[drawn] = model.geom_size[simulated]
            self._model.geom_pos[drawn] = model.geom_pos[simulated]
            for field in ("qpos", "mocap_pos", "mocap_quat"):
                setattr(self._data, field, getattr(data, field))


def _namesakes(one: mujoco.MjModel, other: mujoco.MjModel) -> np.ndarray:
    """Return the ids in `one`, and then in `other`, of the geoms that have the same name."""
    names = (one.geom(index).name for index in range(one.ngeom))
    others = np.array([mujoco.mj_name2id(other, mujoco.mjtObj.mjOBJ_GEOM, name) for name in names])
    return np.array([np.flatnonzero(others >= 0), others[others >= 0]], int)


def _free(context: mujoco.MjrContext) -> None:
    if not gl_thread.lost:
        gl_thread.run(context.free)
