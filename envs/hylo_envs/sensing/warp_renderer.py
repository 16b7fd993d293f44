"""Draws slots with MuJoCo Warp's batch renderer, which casts rays and needs no OpenGL."""

import functools
from typing import Any

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

from hylo_envs.physics.warp.device import put_model, varied_fields
from hylo_envs.sensing.canvas import camera_id
from hylo_envs.sensing.drawn_model import POSE_FIELDS, DrawnModel

_MAX_PIXELS = 2**25  # in one launch


class WarpRenderer:
    """It draws the simulated model or, if there is one, `drawn_model` in the same pose."""

    def __init__(self, simulated: mujoco.MjModel, drawn_model: mujoco.MjModel | None) -> None:
        self._model = drawn_model or simulated
        self._drawn = DrawnModel(simulated, drawn_model) if drawn_model else None
        self._stage = functools.lru_cache(8)(functools.partial(_Stage, self._model))

    def render(
        self, physics: Any, camera: str, width: int, height: int, slots: np.ndarray
    ) -> np.ndarray:
        """Return `(len(slots), height, width, 3)` upright images."""
        batch, frames = physics.batch, np.empty((len(slots), height, width, 3), np.uint8)
        # A power of two, so that resets of any number of slots share a few stages.
        worlds = min(
            batch.nsim, 2 ** (len(slots) - 1).bit_length(), _MAX_PIXELS // (width * height)
        )
        camera_index = camera_id(self._model, camera)
        for start in range(0, len(slots), worlds):
            part, shown = frames[start : start + worlds], np.resize(slots[start:], worlds)
            own = self._own_fields(physics, shown)
            stage = self._stage(camera_index, width, height, worlds, tuple(own))
            for field, values in own.items():
                getattr(stage.model, field).assign(values)
            for field in POSE_FIELDS:
                getattr(stage.data, field).assign(batch.bind(field)[shown])
            part[...] = stage.draw()[: len(part)]
        return frames

    def _own_fields(self, physics: Any, slots: np.ndarray) -> dict[str, np.ndarray]:
        """Return the drawn model's fields that differ from slot to slot."""
        varied = varied_fields(physics.batch)
        if self._drawn is None:
            return {field: values[slots] for field, values in varied.items()}
        own = {}
        for field, simulated, drawn in self._drawn.followed(physics.variations.fields):
            if field in varied:
                own[field] = np.repeat(getattr(self._model, field)[None], len(slots), axis=0)
                own[field][:, drawn] = varied[field][slots][:, simulated]
        return own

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
    ) -> None:
        self.model = put_model(model, own, worlds)
        self.data = mjw.make_data(model, worlds, nconmax=0, njmax=0)
        self._context = mjw.create_render_context(
            model,
            worlds,
            (width, height),
            render_rgb=True,
            cam_active=[camera],
            deterministic=True,
            use_precomputed_rays=not any(field.startswith("cam_") for field in own),
            enable_specular=False,  # OpenGL shades by vertex, so it shows none on a flat face
        )
        self._rgb = wp.zeros((worlds, height, width), dtype=wp.vec3)

    def draw(self) -> np.ndarray:
        mjw.fwd_kinematics(self.model, self.data)
        mjw.refit_bvh(self.model, self.data, self._context)
        mjw.render(self.model, self.data, self._context)
        mjw.get_rgb(self._context, 0, self._rgb)
        return self._rgb.numpy() * 255 + 0.5
