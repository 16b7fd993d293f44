"""Tasks whose `init.kind` is "snapshot": a new episode begins at a stored instant."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from hylo_core.formats.snapshots import Snapshot
from hylo_core.protocol.contracts import SnapshotInit, TaskInstance, TaskSpec
from hylo_core.protocol.errors import SnapshotError, TaskError

_MAX_BYTES = 2**28


@dataclass(frozen=True)
class SnapshotStart:
    """The episode that builds the snapshot's scene, and the state to put into it."""

    origin: TaskInstance
    state: bytes


def file_of(spec: TaskSpec) -> Path | None:
    """Return the file that a task starts from. Any other URI is the simulator's own business."""
    if not isinstance(spec.init, SnapshotInit):
        return None
    parts = urlsplit(spec.init.uri)
    if parts.scheme == "file":
        from urllib.request import url2pathname  # slow to import

        return Path(url2pathname(parts.path))
    return Path(spec.init.uri).expanduser() if len(parts.scheme) < 2 else None  # C: is a drive


def read_start(file: Path, spec: TaskSpec, fingerprint: str) -> SnapshotStart:
    try:
        if not file.is_file():
            raise SnapshotError("There is no such file.")
        if file.stat().st_size > _MAX_BYTES:
            raise SnapshotError(f"A snapshot has {_MAX_BYTES} bytes at most.")
        snapshot = Snapshot.from_bytes(file.read_bytes())
        snapshot.check_fingerprint(fingerprint)
        saved = snapshot.task.spec
        for field in ("params", "success", "instruction"):
            if getattr(spec, field) != getattr(saved, field):
                raise SnapshotError(f"It was taken with the {field} {getattr(saved, field)!r}.")
    except (OSError, SnapshotError) as error:
        raise TaskError(f"The task {spec.id!r} can't start from {file}. {error}") from error
    origin = spec.model_copy(update={"init": saved.init})
    return SnapshotStart(snapshot.task.model_copy(update={"spec": origin}), snapshot.simulator)
