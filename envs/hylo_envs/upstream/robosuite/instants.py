"""The instant that an observation describes, kept so that it can be drawn later, or never."""

from __future__ import annotations

from typing import Any

import numpy as np

from hylo_envs.engine.cameras import Camera

_POSES = (
    *("xpos", "xquat", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
    *("cam_xpos", "cam_xmat", "light_xpos", "light_xdir"),
)


def capture(sim: Any) -> dict[str, np.ndarray]:
    data = sim.data._data
    instant = {field: getattr(data, field).copy() for field in _POSES}
    instant["site_rgba"] = sim.model._model.site_rgba.copy()  # a stove's flame is a site
    return instant


class Painter:
    """Draws instants of one model, as robosuite would have at the time."""

    def __init__(self, model: Any) -> None:
        import mujoco  # after robosuite, as the adapter does

        from hylo_envs.sensing.canvas import Canvas

        self.model, self._data, self._canvas = model, mujoco.MjData(model), Canvas(model)
        self._canvas.options.geomgroup[:2] = 0, 1  # hide the collision shapes, show the rest
        self.close = self._canvas.close

    def draw(
        self, instant: dict[str, np.ndarray], name: str, camera: Camera
    ) -> dict[str, np.ndarray]:
        """Return the camera's images under their keys."""
        for field in _POSES:
            getattr(self._data, field)[...] = instant[field]
        (height, width), colours = camera.size, self.model.site_rgba.copy()
        self.model.site_rgba[...] = instant["site_rgba"]
        try:
            maps: Any = ()
            if camera.depth or camera.segmentation:
                maps = self._canvas.measure(self._data, name, width, height)
            return camera.under_keys(
                name, self._canvas.draw(self._data, name, width, height), *maps
            )
        finally:
            self.model.site_rgba[...] = colours
