"""Frames on the screen, in real time.

It is pygame's window and not MuJoCo's viewer, so it shows any simulator, local or remote, and
needs no `mjpython` on macOS.
"""

import os
import sys
import time
from typing import Any

import numpy as np

from hylo_core import CapabilityError
from hylo_core.protocol.errors import require


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


class Window:
    """It keeps nothing of pygame's, so that an env which has one can be copied."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
        self._shown_at: float | None = None

    def show(self, frame: np.ndarray) -> None:
        """Show an RGB frame, no sooner than a period after the last."""
        pygame = require("pygame", "viewer")
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        _surface(pygame, picture.get_size()).blit(picture, (0, 0))
        if self._shown_at is not None:
            time.sleep(np.clip(self._shown_at + self._period - time.monotonic(), 0, self._period))
        self._shown_at = time.monotonic()
        pygame.event.pump()
        pygame.display.flip()

    def keys(self) -> list[str]:
        """Return the names of the keys pressed since the last call. Closing counts as escape."""
        pygame = require("pygame", "viewer")
        return [
            "escape" if event.type == pygame.QUIT else pygame.key.name(event.key)
            for event in pygame.event.get()
            if event.type in (pygame.QUIT, pygame.KEYDOWN)
        ]

    def close(self) -> None:
        if self._shown_at is not None:
            self._shown_at = None
            require("pygame", "viewer").display.quit()


def _surface(pygame: Any, size: tuple[int, int]) -> Any:
    surface = pygame.display.get_surface()
    if surface is None or surface.get_size() != size:
        if not has_display():
            os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # or SDL prints errors as it searches
        try:
            pygame.display.init()
            surface = pygame.display.set_mode(size)
        except pygame.error as error:
            raise CapabilityError(
                f'No window can be opened here ({error}). Use a video, or render_mode="rgb_array".'
            ) from error
        pygame.display.set_caption("hylo-gym")
    return surface
