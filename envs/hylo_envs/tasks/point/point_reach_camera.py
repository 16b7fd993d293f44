"""PointReach from above, with +x to the right and +y up."""

import functools
import math

import numpy as np

VIEW = 1.1  # m from the centre to the nearest edge of the image
GRID = 0.25  # m
SURROUND, FLOOR, LINE, WALL = (51, 59, 77), (237, 240, 245), (213, 219, 229), (133, 145, 168)
RED, BLUE, WHITE = (235, 64, 51), (51, 107, 204), (255, 255, 255)


def draw(
    width: int,
    height: int,
    points: np.ndarray,
    goals: np.ndarray,
    visible: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Return a `(height, width, 3)` frame for each point, with its goal if that is `visible`."""
    frames = np.repeat(_arena(width, height)[None], len(points), axis=0)
    everyone, shown = np.arange(len(points)), visible.nonzero()[0]
    _stamp(frames, shown, goals[shown], [(2 * tolerance, RED, 0.22), (tolerance, RED, 1.0)])
    _stamp(frames, everyone, points, [(0.075, BLUE, 1.0), (0.022, WHITE, 0.9)])
    return frames


def _pixels_per_metre(width: int, height: int) -> float:
    return min(width, height) / (2 * VIEW)


def _blend(under: np.ndarray, colour: tuple[int, ...], cover: np.ndarray) -> np.ndarray:
    return under + (np.array(colour, np.float32) - under) * cover[..., None]


def _cover(depth: np.ndarray) -> np.ndarray:
    """Return how much of a pixel a shape covers, from how many pixels inside it the centre lies."""
    return (depth + 0.5).clip(0, 1)


@functools.lru_cache(maxsize=8)
def _arena(width: int, height: int) -> np.ndarray:
    scale = _pixels_per_metre(width, height)
    offsets = np.abs(np.indices((height, width)).T + 0.5 - (height / 2, width / 2)).T / scale
    to_line = np.abs(offsets - GRID * np.round(offsets / GRID)).min(axis=0)
    inside = 1 - offsets.max(axis=0)
    floor = _blend(np.array(FLOOR), LINE, _cover(0.5 - to_line * scale))  # one pixel wide
    image = _blend(np.array(SURROUND), WALL, _cover((inside + 0.02) * scale))
    return np.rint(image + (floor - image) * _cover(inside * scale)[..., None]).astype(np.uint8)


def _stamp(
    frames: np.ndarray,
    rows: np.ndarray,
    centres: np.ndarray,
    discs: list[tuple[float, tuple[int, ...], float]],
) -> None:
    """Paint `(radius, colour, opacity)` discs, largest first, touching only the pixels nearby."""
    _, height, width, _ = frames.shape
    scale = _pixels_per_metre(width, height)
    side = min(math.ceil(2 * discs[0][0] * scale) + 2, width, height)

    def window(centre: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        first = np.rint(centre - side / 2).clip(0, size - side).astype(np.intp)
        pixels = first[:, None] + np.arange(side)
        return pixels, (pixels + 0.5 - centre[:, None]).astype(np.float32)

    xs, dx = window(width / 2 + scale * centres[:, 0], width)
    ys, dy = window(height / 2 - scale * centres[:, 1], height)
    distance = np.sqrt(dy[:, :, None] ** 2 + dx[:, None, :] ** 2)
    where = rows[:, None, None], ys[:, :, None], xs[:, None, :]
    patches = frames[where]
    for radius, colour, opacity in discs:
        patches = _blend(patches, colour, opacity * _cover(radius * scale - distance))
    frames[where] = np.rint(patches)
