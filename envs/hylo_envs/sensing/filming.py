"""What a MuJoCo task's cameras give, through whichever renderer was chosen."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np

from hylo_core.batch.factories import load
from hylo_envs.engine.cameras import Camera, extrinsics
from hylo_envs.sensing.studio import ROWS, Studio
from hylo_envs.sensing.views import View, view_of

# They are named, so that a compiler is imported only if it is used.
RENDERERS = {
    "batch": "hylo_envs.sensing.raster.renderer:BatchRenderer",
    "opengl": "hylo_envs.sensing.opengl_renderer:OpenGLRenderer",
    "warp": "hylo_envs.sensing.warp_renderer:WarpRenderer",
}


class Dresser(Protocol):
    """Changes what only cameras see, slot by slot."""

    def dress(self, studio: Studio, slots: np.ndarray) -> None: ...

    def knock(self, view: View, name: str, slots: np.ndarray) -> View: ...


class Filming:
    def __init__(
        self,
        physics: Any,
        studio: Studio,
        renderer: str,
        threads: int | None,
        dresser: Dresser | None,
    ) -> None:
        self._physics, self.studio, self._dresser = physics, studio, dresser
        self._open: Callable[[], Any] = lambda: load(RENDERERS[renderer])(studio, threads)

    @functools.cached_property
    def _renderer(self) -> Any:
        return self._open()

    def _views(self, name: str, camera: Camera, slots: np.ndarray) -> Iterator[View]:
        for start in range(0, len(slots), ROWS):
            self.studio.load(self._physics, some := slots[start : start + ROWS])
            if self._dresser:
                self._dresser.dress(self.studio, some)
            self.studio.place()
            view = view_of(self.studio, name, camera)
            yield self._dresser.knock(view, name, some) if self._dresser else view

    def images(self, name: str, camera: Camera, slots: np.ndarray) -> dict[str, np.ndarray]:
        """Return the camera's images under their keys."""
        parts = [self._renderer.draw(view) for view in self._views(name, camera, slots)]
        if len(parts) > 1:
            parts = [
                [np.concatenate(each) for each in zip(*parts, strict=True) if each[0] is not None]
            ]
        return camera.under_keys(name, *parts[0])

    def calibration(self, name: str, camera: Camera, slots: np.ndarray) -> np.ndarray:
        """Return `(len(slots), 25)`: the intrinsics, then the extrinsics."""
        return np.concatenate(
            [
                np.hstack(
                    [
                        view.intrinsics.reshape(-1, 9),
                        extrinsics(view.position, view.axes).reshape(-1, 16),
                    ]
                )
                for view in self._views(name, camera, slots)
            ]
        )

    def close(self) -> None:
        if renderer := vars(self).pop("_renderer", None):
            renderer.close()
