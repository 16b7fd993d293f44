"""Draws the slots of a `mujoco.batch` through the model's cameras."""

import copy
from typing import Any

import mujoco
import numpy as np

from hylo_envs.sensing.canvas import Canvas
from hylo_envs.sensing.drawn_model import POSE_FIELDS, DrawnModel
from hylo_envs.sensing.gl import gl_thread


class Renderer:
    """It draws the simulated model or, if there is one, `drawn_model` in the same pose."""

    def __init__(
        self, simulated: mujoco.MjModel, drawn_model: mujoco.MjModel | None = None
    ) -> None:
        self._slot = copy.copy(simulated), mujoco.MjData(simulated)  # one at a time
        self._model, self._data = (
            (drawn_model, mujoco.MjData(drawn_model)) if drawn_model else self._slot
        )
        self._drawn = DrawnModel(simulated, drawn_model) if drawn_model else None
        self._canvas = Canvas(self._model)
        self._canvas.options.flags[mujoco.mjtVisFlag.mjVIS_RANGEFINDER] = False
        self.close = self._canvas.close

    def render(
        self, physics: Any, camera: str, width: int, height: int, slots: np.ndarray
    ) -> np.ndarray:
        """Return `(len(slots), height, width, 3)` upright images."""
        view, frames = self._canvas.view(camera), np.empty((len(slots), height, width, 3), np.uint8)

        def draw() -> None:
            for frame, slot in zip(frames, slots.tolist(), strict=True):
                self._load(physics, slot)
                mujoco.mj_fwdKinematics(self._model, self._data)  # a large batch keeps only states
                frame[...] = self._canvas.draw(self._data, view, width, height)

        gl_thread.run(draw)  # one hand-over for the whole batch
        return frames

    def _load(self, physics: Any, slot: int) -> None:
        model, data = self._slot
        # The slot's own sizes and colours. Copying is quicker than asking if it has any.
        physics.batch.get_model(slot, model)
        physics.batch.get_data(slot, data)
        if self._drawn:
            for field, simulated, drawn in self._drawn.followed(physics.variations.fields):
                getattr(self._model, field)[drawn] = getattr(model, field)[simulated]
            for field in POSE_FIELDS:
                setattr(self._data, field, getattr(data, field))
