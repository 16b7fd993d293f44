"""Frames in an MP4 file that browsers and notebooks can play."""

import contextlib
import os
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import require


@contextlib.contextmanager
def open_video(path: str | os.PathLike[str], fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends an RGB frame. After an error, those so far still play."""
    av, path = require("av", "video"), Path(path)
    if path.suffix.lower() != ".mp4":
        raise ConfigError(f"A video's name ends in .mp4, and {path} doesn't.")
    if path.exists():
        raise ConfigError(f"{path} exists, and a video is never overwritten.")
    try:
        # A file object, because FFmpeg would read a name with a colon as a protocol.
        with path.open("xb") as file, av.open(file, "w", format="mp4") as container:
            rate = Fraction(fps).limit_denominator(1000)
            stream = container.add_stream("libx264", rate, options={"preset": "veryfast"})

            codec = stream.codec_context

            def append(frame: np.ndarray) -> None:
                if not codec.is_open:
                    codec.height, codec.width, _ = frame.shape
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))

            try:
                yield append
            finally:
                if codec.is_open:
                    container.mux(stream.encode())
    finally:
        if path.exists() and not path.stat().st_size:
            path.unlink()
