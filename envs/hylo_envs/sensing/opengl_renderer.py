"""Draws a studio with MuJoCo's own renderer, one frame at a time."""

import copy

import mujoco
import numpy as np

from hylo_envs.sensing.canvas import Canvas, Lens
from hylo_envs.sensing.gl import gl_thread
from hylo_envs.sensing.studio import POSE_FIELDS, Studio
from hylo_envs.sensing.views import Frames, View


class OpenGLRenderer:
    def __init__(self, studio: Studio, threads: int | None) -> None:
        self._studio, self._model = studio, copy.copy(studio.model)
        self._data, self._canvas = mujoco.MjData(self._model), Canvas(self._model)
        self._canvas.options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False
        self.close = self._canvas.close

    def draw(self, view: View) -> Frames:
        return gl_thread.run(lambda: self._draw(view))  # one hand-over for all the rows

    def _draw(self, view: View) -> Frames:
        (height, width), studio, drawn = view.camera.size, self._studio, []
        for row in range(studio.count):
            for field, rows in studio.varied.items():
                getattr(self._model, field)[...] = rows[row]
            for field in POSE_FIELDS:
                setattr(self._data, field, studio.data(field)[row])
            mujoco.mj_fwdKinematics(self._model, self._data)
            camera = view.own or Lens(view.position[row], view.axes[row], view.intrinsics[row])
            drawn.append([self._canvas.draw(self._data, camera, width, height)])
            if view.camera.depth or view.camera.segmentation:
                drawn[-1] += self._canvas.measure(self._data, camera, width, height)
        return Frames(*map(np.stack, zip(*drawn, strict=True)))
