"""Draws a studio with our own kernels. Each row is drawn alone, so threads change no byte."""

import functools
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.batch.cores import usable_cores
from hylo_envs.sensing.gl import import_triton_apart
from hylo_envs.sensing.raster import passes
from hylo_envs.sensing.raster.arrays import Things
from hylo_envs.sensing.raster.catalogue import ONE, Catalogue
from hylo_envs.sensing.raster.lighting import eyes_of, lights_of
from hylo_envs.sensing.raster.support import undrawable
from hylo_envs.sensing.raster.textures import pack_textures
from hylo_envs.sensing.studio import Studio
from hylo_envs.sensing.views import Frames, View

_NO_MATERIAL = {"specular": 0.5, "shininess": 0.5, "emission": 0.0}
_LEEWAY = 0.35  # pixels by which a simplified shape may be off


class BatchRenderer:
    def __init__(self, studio: Studio, threads: int | None) -> None:
        if missing := undrawable(studio.model):
            raise ConfigError(
                f'renderer="batch" can\'t draw {" or ".join(missing)}. Pass renderer="opengl".'
            )
        if "mujoco.osmesa" in sys.modules:  # MUJOCO_GL has loaded Mesa, though we need none of it
            import_triton_apart()
        self._studio, self._threads = studio, threads or usable_cores()
        self._catalogue, self._textures = Catalogue(studio.model), pack_textures(studio.model)
        self._looks_of: tuple[object, tuple[np.ndarray, ...]] = (None, ())

    def draw(self, view: View) -> Frames:
        studio, camera, geometry = self._studio, view.camera, self._catalogue.geometry
        shape, eyes = (studio.count, *camera.size), eyes_of(studio.model, view)
        (things, finest), lights = self._things(view), lights_of(studio, view)
        offsets = passes.ROTATED_GRID if studio.model.vis.quality.offsamples > 1 else passes.CENTRE
        colours, measures = np.zeros((*shape, 3), np.uint8), camera.depth or camera.segmentation
        maps = (np.empty(shape, np.float32), np.empty(shape, np.int32)) if measures else ()

        def draw_rows(rows: np.ndarray) -> None:
            passes.draw_colours(
                geometry, things, lights, eyes, self._textures, offsets, rows, colours
            )
            if maps:
                passes.draw_depths(geometry, finest, eyes, rows, *maps)

        threads = min(self._threads, studio.count)
        first, *others = (
            np.arange(start, studio.count, threads, dtype=np.uint32) for start in range(threads)
        )
        pending = [_pool(os.getpid()).submit(draw_rows, rows) for rows in others]
        draw_rows(first)
        for each in pending:
            each.result()
        return Frames(colours, *maps)

    def _things(self, view: View) -> tuple[Things, Things]:
        """Return them with the detail that their size in `view` needs, and with all of it."""
        studio, catalogue = self._studio, self._catalogue
        position, axes = (catalogue.gather(studio.data, field) for field in ("_xpos", "_xmat"))
        key = studio.count, [rows.tobytes() for rows in studio.varied.values()]
        if key != self._looks_of[0]:  # most envs never change them
            self._looks_of = key, self._looks()
        *looks, errors = self._looks_of[1]
        ways = position - view.position[:, None]
        distance = np.sqrt((ways * ways).sum(axis=2)) + 1e-9
        allowed = _LEEWAY * distance / view.intrinsics[:, 1, 1, None]
        levels, each = (errors < allowed[..., None]).argmax(axis=2), np.arange(errors.shape[1])
        coarse, fine = (catalogue.shape_at[each, chosen] for chosen in (levels, 0 * levels - 1))
        return Things(position, axes, *looks, coarse), Things(position, axes, *looks, fine)  # type: ignore[call-arg]

    def _looks(self) -> tuple[np.ndarray, ...]:
        """Return the scale, the colour, the surface, and each level of detail's error in metres."""
        studio, catalogue = self._studio, self._catalogue
        size = catalogue.gather(studio.field, "_size")
        with_constants = np.dstack([size, np.broadcast_to((1.0, 0.0), (*size.shape[:2], 2))])
        scale = np.take_along_axis(with_constants, catalogue.scaled_by[None], axis=2)
        extents = np.where(catalogue.scaled_by[:, :3] == ONE, size, scale[..., :3])
        rgba = catalogue.gather(studio.colours)
        rgba[..., 3] = 1 - (1 - rgba[..., 3]) ** 2  # MuJoCo draws what is see-through twice
        errors = catalogue.errors * scale[..., :2].max(axis=2, keepdims=True)
        looks = scale, rgba, self._surfaces(extents), errors
        return tuple(np.ascontiguousarray(each, float) for each in looks)

    def _surfaces(self, extents: np.ndarray) -> np.ndarray:
        studio, model = self._studio, self._studio.model
        surface = np.empty((*extents.shape[:2], 8))
        surface[...] = [*_NO_MATERIAL.values(), -1, 1, 1, 1, 0]
        materials = self._catalogue.gather(studio.field, "_matid")
        rows, things = np.nonzero(materials >= 0)
        material = materials[rows, things]
        for column, name in enumerate(_NO_MATERIAL):
            surface[rows, things, column] = studio.field(f"mat_{name}")[rows, material]
        if model.ntex:
            texture = model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]
            repeat = np.pad(model.mat_texrepeat[material], ((0, 0), (0, 1)))
            repeat = np.where((repeat > 0) & ~self._textures.is_cube[texture, None], repeat, 1)
            in_metres = (model.mat_texuniform[material, None] != 0) & (extents[rows, things] > 0)
            surface[rows, things, 3] = texture
            surface[rows, things, 4:7] = repeat * np.where(in_metres, extents[rows, things], 1)
            surface[..., 7] = -0.5 * self._catalogue.is_mapped_flat
        return surface

    def close(self) -> None:
        """It holds only arrays."""


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads don't survive a fork."""
    return ThreadPoolExecutor(usable_cores(), "hylo-raster")
