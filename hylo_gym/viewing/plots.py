"""A strip chart for each reward term. Pillow draws one in a fraction of a control step."""

import collections
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core.protocol.errors import require

_STEPS_SHOWN = 300
_MARGIN, _LINE = 12, 17  # pixels
_SIMPLIFIED_CHINESE = 2  # among the faces of the font, which differ only in some characters' style
_PAPER, _INK, _FAINT = "#14181f", "#e8ecf2", "#39414d"
_COLOURS = ("#e8ecf2", "#5aa9f5", "#f5a65a", "#5ad18b", "#ef7b8f", "#b79af5", "#e6d35a")


class Plots:
    """What each term paid on each step of one episode, under a heading."""

    def __init__(self, instruction: str, horizon: int) -> None:
        self._instruction = " ".join(instruction.split())
        self._span = min(horizon, _STEPS_SHOWN)
        self._paid: dict[str, collections.deque[float]] = collections.defaultdict(
            lambda: collections.deque(maxlen=self._span)
        )
        self._sums: dict[str, float] = collections.defaultdict(float)

    def add(self, paid: Mapping[str, float]) -> None:
        for name, value in paid.items():
            self._paid[name].append(value)
            self._sums[name] += value

    def draw(self, side: int, status: str) -> np.ndarray:
        """Return a square RGB image."""
        image = require("PIL.Image", "video").new("RGB", (side, side), _PAPER)
        pen = require("PIL.ImageDraw", "video").Draw(image)
        pen.font = _font()
        pen.text((_MARGIN, _MARGIN), self._instruction[:200], _INK)
        pen.text((_MARGIN, _MARGIN + _LINE), status, _INK)
        edges = np.linspace(_MARGIN + 2.5 * _LINE, side - _MARGIN, len(self._paid) + 1)
        for index, (name, paid) in enumerate(self._paid.items()):
            top, bottom = edges[index : index + 2]
            colour = _COLOURS[index % len(_COLOURS)]
            pen.text((_MARGIN, top), name, colour)
            figures = f"{paid[-1] + 0:+.3g}   sum {self._sums[name]:+.3g}"
            pen.text((side - _MARGIN, top), figures, colour, anchor="ra")
            low, high = min(0, *paid), max(1e-9, *paid)
            zero, *ys = np.interp([0, *paid], (low, high), (bottom - 4, top + _LINE))
            xs = _MARGIN + np.arange(len(paid)) * (side - 2 * _MARGIN) / self._span
            pen.line([(_MARGIN, zero), (side - _MARGIN, zero)], _FAINT)
            pen.line(list(zip(xs, ys, strict=True)), colour, width=2)
        return np.asarray(image)


@functools.cache
def _font() -> Any:
    """Pillow's own font has only ASCII. This has Latin, Greek, Cyrillic, and the CJK scripts."""
    file = require("noto_cjk_sans_otc", "video").FONT_PATH
    return require("PIL.ImageFont", "video").truetype(file, 13, index=_SIMPLIFIED_CHINESE)
