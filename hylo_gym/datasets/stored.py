"""One episode as a recording keeps it, and its bytes."""

import json
from collections.abc import Callable, Sequence
from compression import zstd
from dataclasses import dataclass

import numpy as np

from hylo_core import RecordingError
from hylo_core.protocol.contracts import image_specs
from hylo_gym.datasets.header import IMAGE, Contents
from hylo_gym.rollouts.episode_table import Episode

MAX_BYTES = 2**29  # of an episode's columns, or of one blob, before they are compressed
TERMINATED, TRUNCATED, SUCCESS = 1, 2, 4  # the bits of the column "ending"


def ending_bits(terminated: np.ndarray, truncated: np.ndarray, success: np.ndarray) -> np.ndarray:
    flags = (flag.view(np.uint8) for flag in (terminated, truncated, success))
    return TERMINATED * next(flags) + TRUNCATED * next(flags) + SUCCESS * next(flags)


@dataclass(frozen=True)
class StoredEpisode:
    """It has a row for its reset, and one for each step."""

    contents: Contents
    episode: Episode
    instruction: str
    reason: str  # the `sim_error` or `fail_reason` that ended it
    # `(bytes in a row, rows)`. One byte of a number changes slowly, so this compresses far better.
    planes: np.ndarray
    blobs: Callable[[str], Sequence[bytes]]  # from a name to each row's, compressed

    def __getitem__(self, column: str) -> np.ndarray:
        """Return a new `(rows, …)` array."""
        kind, start = self.contents.row_type.fields[column][:2]  # type: ignore[index]
        values = self.planes[start : start + kind.itemsize].T.copy()
        return values.view(kind.base).reshape(len(values), *kind.shape)

    def columns_under(self, prefix: str) -> dict[str, np.ndarray]:
        return {name: self[prefix + name] for name in self.contents.names_under(prefix)}

    def images(self, camera: str) -> np.ndarray:
        shape, dtype = image_specs(self.contents.spec, self.contents.details)[camera]
        frames = map(unpack, self.blobs(IMAGE + camera))
        return np.stack([np.frombuffer(frame, dtype).reshape(shape) for frame in frames])

    def to_bytes(self, pack: Packer) -> bytes:
        about = json.dumps([*self.episode, self.instruction, self.reason])
        return pack(about.encode() + b"\n" + self.planes.tobytes())

    @classmethod
    def from_bytes(
        cls, contents: Contents, packed: bytes, blobs: Callable[[str], Sequence[bytes]]
    ) -> StoredEpisode:
        data = unpack(packed)
        start = data.index(b"\n") + 1
        *fields, instruction, reason = json.loads(data[:start])
        episode, flat = Episode(*fields), np.frombuffer(data, np.uint8, offset=start)
        planes = flat.reshape(contents.row_type.itemsize, episode.length + 1)
        return cls(contents, episode, instruction, reason, planes, blobs)


class Packer:
    """Compresses, and adds a checksum."""

    def __init__(self) -> None:
        option = zstd.CompressionParameter
        options: dict[int, int] = {option.compression_level: 1, option.checksum_flag: 1}
        self._compressor = zstd.ZstdCompressor(options=options)

    def __call__(self, data: bytes) -> bytes:
        if len(data) > MAX_BYTES:
            raise RecordingError(f"An episode's numbers may take {MAX_BYTES >> 20} MiB at most.")
        return self._compressor.compress(data, self._compressor.FLUSH_FRAME)


def unpack(packed: bytes) -> bytes:
    decompressor = zstd.ZstdDecompressor()
    try:
        data = decompressor.decompress(packed, MAX_BYTES)
    except (zstd.ZstdError, TypeError) as error:
        raise RecordingError(f"An episode of this recording is damaged: {error}.") from error
    if not decompressor.eof:
        raise RecordingError("An episode of this recording is damaged: it has no end.")
    return data
