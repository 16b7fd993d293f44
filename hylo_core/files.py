"""Writing a file that a crash can't leave half written."""

from __future__ import annotations

import os
from pathlib import Path


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """Replace `path` with `text` and a newline, whole or not at all."""
    partial = Path(f"{os.fspath(path)}.{os.getpid()}.partial")
    partial.write_text(text + "\n", "utf-8")
    partial.replace(path)
