"""The snapshot format: `HYLOSNAP`, a 2-byte version, a SHA-256 of the rest, then a binary frame."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np

from hylo_core.formats import codec
from hylo_core.protocol.contracts import Array, Contract, TaskInstance
from hylo_core.protocol.errors import SnapshotError

FORMAT_VERSION = 1
_MAGIC = b"HYLOSNAP"
DETAIL = "."  # in a fingerprint, between an outline of the model and a digest of all of it


def fingerprints_agree(stored: str, present: str) -> bool:
    """What release 0.1 stored has only the outline."""
    return stored in (present, present.partition(DETAIL)[0])


class Snapshot(Contract):
    """One slot of a batch, at one instant."""

    environment: str
    fingerprint: str
    task: TaskInstance
    progress: dict[str, Array | str]  # the episode rules' record: step count, ending, …
    simulator: bytes

    def to_bytes(self) -> bytes:
        frame = codec.pack(self.model_dump())
        version = FORMAT_VERSION.to_bytes(2, "little")
        return _MAGIC + version + hashlib.sha256(frame).digest() + frame

    def check_fingerprint(self, fingerprint: str) -> None:
        if not fingerprints_agree(self.fingerprint, fingerprint):
            raise SnapshotError(
                f"This snapshot is of {self.environment} ({self.fingerprint}), not of this env "
                f"({fingerprint}). Restore it into an env with the same model and keywords."
            )

    @classmethod
    def from_bytes(cls, blob: bytes) -> Snapshot:
        if not isinstance(blob, (bytes, bytearray)) or not blob.startswith(_MAGIC):
            raise SnapshotError("This is not a snapshot. Pass the bytes that snapshot() returned.")
        version, digest, frame = int.from_bytes(blob[8:10], "little"), blob[10:42], blob[42:]
        if version != FORMAT_VERSION:
            raise SnapshotError(
                f"This snapshot has format {version}, and this hylo-gym reads {FORMAT_VERSION}. "
                "Upgrade hylo-gym if a newer one wrote it."
            )
        if hashlib.sha256(frame).digest() != digest:
            raise SnapshotError("This snapshot is damaged: its checksum doesn't match.")
        try:
            return cls.model_validate(codec.unpack(frame))
        except (TypeError, ValueError) as error:
            raise SnapshotError(f"This snapshot is damaged: {error}") from error


def read_row(arrays: dict[str, np.ndarray], slot: int) -> dict[str, Any]:
    """Return one slot's row of each per-slot array."""
    return {
        name: array[slot] if array.dtype == object else np.asarray(array[slot])
        for name, array in arrays.items()
    }


def check_row(arrays: dict[str, np.ndarray], row: dict[str, Any]) -> None:
    """Refuse a stored row that doesn't fit `arrays`."""

    def form(values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: (value.dtype, value.shape) if isinstance(value, np.ndarray) else type(value)
            for name, value in values.items()
        }

    if form(row) != form(read_row(arrays, 0)):
        raise SnapshotError(
            f"This snapshot holds {form(row)}, but a slot here holds {form(read_row(arrays, 0))}."
        )


def write_row(arrays: dict[str, np.ndarray], slot: int, row: dict[str, Any]) -> None:
    """Undo `read_row`."""
    for name, array in arrays.items():
        array[slot] = row[name]
