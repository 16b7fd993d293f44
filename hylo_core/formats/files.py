"""Writing a file that a crash can't leave half written."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a file to write, which then replaces `path`."""
    partial = Path(f"{os.fspath(path)}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: str | os.PathLike[str], text: str) -> None:
    """Replace `path` with `text` and a newline, whole or not at all."""
    with replacing(path) as partial:
        partial.write_text(text + "\n", "utf-8")
