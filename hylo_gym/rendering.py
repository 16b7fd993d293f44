"""Gymnasium's render modes, for our Env and VectorEnv alike."""

import importlib.util
import math
import os
import sys
import time
from typing import Any

import gymnasium as gym
import numpy as np

from hylo_core import CapabilityError, ConfigError, Episodes
from hylo_core.errors import require, unknown

RENDER_MODES = ("human", "rgb_array")
_FRAME_SIDE = 480
_WINDOW_SIDE = 960  # at most
_MAX_TILES = 16


class Rendering:
    """Frames from a batch's default camera: returned, or shown in a window in real time."""

    def __init__(self, batch: Episodes, mode: str | None) -> None:
        spec = batch.spec()
        cameras = [*batch.details().camera_names, *spec.observation.cameras]
        self._batch, self._mode = batch, mode
        self._camera = cameras[0] if cameras and spec.capabilities.render else ""
        self._fps = spec.control_hz
        self._shown_at: float | None = None
        if mode is not None and mode not in RENDER_MODES:
            raise ConfigError(unknown("render_mode", mode, RENDER_MODES))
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
        pygame, count = require("pygame", "viewer"), min(self._batch.batch_size, _MAX_TILES)
        columns = math.ceil(math.sqrt(count))
        side = min(_FRAME_SIDE, _WINDOW_SIDE // columns)
        frames = self._draw(side, count)
        window = _window(pygame, (columns * side, math.ceil(count / columns) * side))
        for slot, frame in enumerate(frames):
            tile = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
            window.blit(tile, (slot % columns * side, slot // columns * side))
        if self._shown_at is not None:
            period = 1 / self._fps
            time.sleep(np.clip(self._shown_at + period - time.monotonic(), 0, period))
        self._shown_at = time.monotonic()
        pygame.event.pump()
        pygame.display.flip()

    def _draw(self, side: int, count: int) -> np.ndarray:
        slots = np.arange(count)
        return self._batch.render_batch(self._camera, width=side, height=side, env_ids=slots)

    def close(self) -> None:
        if self._shown_at is not None:
            self._shown_at = None
            require("pygame", "viewer").display.quit()


def _window(pygame: Any, size: tuple[int, int]) -> Any:
    """Return pygame's one window. No env keeps it, so envs can be copied and closed freely."""
    window = pygame.display.get_surface()
    if window is None or window.get_size() != size:
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # or SDL prints errors as it searches
        try:
            pygame.display.init()
            window = pygame.display.set_mode(size)
        except pygame.error as error:
            raise CapabilityError(
                f'No window can be opened here ({error}). Use render_mode="rgb_array".'
            ) from error
        pygame.display.set_caption("hylo-gym")
    return window
