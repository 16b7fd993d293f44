"""Frames in an MP4 file that browsers and notebooks can play."""

import contextlib
import os
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from hylo_core import ConfigError
from hylo_core.formats.files import creating
from hylo_core.protocol.errors import require


@contextlib.contextmanager
def open_video(path: str | os.PathLike[str], fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends an RGB frame. The file appears once the video is whole."""
    av = require("av", "video")
    if Path(path).suffix.lower() != ".mp4":
        raise ConfigError(f"A video's name ends in .mp4, and {path} doesn't.")
    with (
        creating(path, "a video") as partial,
        partial.open("wb") as file,  # FFmpeg would read a name with a colon as a protocol
        av.open(file, "w", format="mp4") as container,
    ):
        rate = Fraction(fps).limit_denominator(1000)
        stream = container.add_stream("libx264", rate, options={"preset": "veryfast"})
        codec = stream.codec_context

        def append(frame: np.ndarray) -> None:
            if not codec.is_open:
                codec.height, codec.width, _ = frame.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))

        yield append
        if not codec.is_open:
            raise ConfigError(f"There is no episode to film for {path}.")
        container.mux(stream.encode())
