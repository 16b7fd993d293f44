"""Writing our files: one job at a time, and whole or not at all.

A job claims its output with `sole_writer` before it works, and then writes with `replacing`. What
either leaves behind when it is killed is hidden, and is in nobody's way.
"""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from hylo_core.protocol.errors import ConfigError, OutputError

HIDDEN = ".hylo-"  # begins the name of each lock and each unfinished file

type AnyPath = str | os.PathLike[str]


@contextlib.contextmanager
def sole_writer(path: AnyPath) -> Iterator[None]:
    """Keep every other job from `path`. Raise at once if it can't be written."""
    from filelock import FileLock, Timeout  # slow to import

    lock_file = _beside(path, "lock")
    if not lock_file.parent.is_dir():
        raise ConfigError(f"There is no folder {Path(path).parent} for {path}.")
    lock = FileLock(lock_file, blocking=False)  # the system frees it when a process dies
    with naming_failures(path):
        try:
            lock.acquire()
        except Timeout:
            raise ConfigError(f"Another job is writing {path}. Give each its own.") from None
    try:
        with naming_failures(path), _partial(path) as trial:
            trial.write_bytes(b"\0")
            with contextlib.suppress(FileNotFoundError):
                os.lstat(path)  # which refuses a name that is too long
        yield
    finally:
        with contextlib.suppress(OSError):
            lock_file.unlink()
        lock.release()


@contextlib.contextmanager
def replacing(path: AnyPath) -> Iterator[Path]:
    """Yield where to write a file or a folder, which then takes the place of `path`."""
    with naming_failures(path), _partial(path) as partial:
        yield partial
        if partial.is_file():
            with partial.open("ab") as file:  # or a power cut could leave it empty
                os.fsync(file.fileno())
        partial.replace(Path(path).resolve())


@contextlib.contextmanager
def creating(path: AnyPath, what: str) -> Iterator[Path]:
    """`sole_writer` and `replacing` at once, for something that is written once and then kept."""
    with sole_writer(path):
        if Path(path).exists():
            raise ConfigError(f"{path} exists, and {what} is never overwritten.")
        with replacing(path) as partial:
            yield partial


def write_whole(path: AnyPath, text: str) -> None:
    """Replace `path` with `text` and a newline."""
    with replacing(path) as partial:
        partial.write_text(text + "\n", "utf-8")


@contextlib.contextmanager
def naming_failures(path: AnyPath) -> Iterator[None]:
    """The system's own message names no file, or our hidden one."""
    try:
        yield
    except OSError as error:
        if isinstance(error, OutputError) or not (
            error.filename is None or HIDDEN in str(error.filename) or error.filename == str(path)
        ):
            raise
        raise OutputError(f"Can't write {path}: {error.strerror or error}.") from error


def _beside(path: AnyPath, suffix: str) -> Path:
    """Return a name of fixed length, so that any name that is short enough for `path` works."""
    real = Path(path).resolve()
    return real.with_name(
        f"{HIDDEN}{hashlib.sha256(os.fsencode(real.name)).hexdigest()[:16]}.{suffix}"
    )


@contextlib.contextmanager
def _partial(path: AnyPath) -> Iterator[Path]:
    _remove(partial := _beside(path, "partial"))
    try:
        yield partial
    finally:
        _remove(partial)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
