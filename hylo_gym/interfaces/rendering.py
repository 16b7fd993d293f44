"""Gymnasium's render modes, for our Env and VectorEnv alike."""

import importlib.util
import math
from typing import Any

import gymnasium as gym
import numpy as np

from hylo_core import CapabilityError, Episodes
from hylo_core.protocol.errors import require
from hylo_gym.interfaces.window import Window

RENDER_MODES = ("human", "rgb_array")
_FRAME_SIDE = 480
_WINDOW_SIDE = 960  # at most
_MAX_TILES = 16


class Rendering:
    """Frames from a batch's default camera: returned, or shown in a window in real time."""

    def __init__(self, batch: Episodes, mode: str | None) -> None:
        spec = batch.spec()
        self._batch, self._mode = batch, mode
        self._camera = next(iter(batch.cameras()), "")
        self._fps = spec.control_hz
        self._window = Window(spec.control_hz)
        if mode is not None and not self._camera:
            raise CapabilityError(f"{spec.name} has no camera to render. Leave render_mode out.")
        if mode == "human":
            require("pygame", "viewer")

    def metadata(self) -> dict[str, Any]:
        """Declare only what can work here, since Gymnasium's `check_env` tries every mode."""
        if not self._camera:
            return {"render_modes": []}
        modes = RENDER_MODES if importlib.util.find_spec("pygame") else ("rgb_array",)
        fps = int(self._fps) if self._fps.is_integer() else self._fps
        return {"render_modes": list(modes), "render_fps": fps}

    def frames(self) -> tuple[Any, ...]:
        """Return what `render` gives for each slot. A window needs no call: each step shows."""
        if self._mode == "rgb_array":
            return tuple(self._draw(_FRAME_SIDE, self._batch.batch_size))
        if self._mode is None:
            gym.logger.warn('There is nothing to render. Pass render_mode="rgb_array" to make.')
        return (None,) * self._batch.batch_size

    def show(self) -> None:
        """Put the first slots in the window, no sooner than a control step after the last time."""
        count = min(self._batch.batch_size, _MAX_TILES)
        columns = math.ceil(math.sqrt(count))
        side = min(_FRAME_SIDE, _WINDOW_SIDE // columns)
        tiles = np.zeros((math.ceil(count / columns) * columns, side, side, 3), np.uint8)
        tiles[:count] = self._draw(side, count)
        rows = tiles.reshape(-1, columns, side, side, 3).swapaxes(1, 2)
        self._window.show(rows.reshape(-1, columns * side, 3))

    def _draw(self, side: int, count: int) -> np.ndarray:
        slots = np.arange(count)
        return self._batch.render_batch(self._camera, width=side, height=side, env_ids=slots)

    def close(self) -> None:
        self._window.close()
