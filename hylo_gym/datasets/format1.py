"""Reads a recording of format 1, which holds only actions and digests.

It is a line of JSON, then blocks of episodes, with numbers little-endian. A block has a head, a ROW
for each episode, and then each episode's steps.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
from pydantic import PositiveInt, ValidationError

from hylo_core import RecordingError
from hylo_core.protocol.errors import field_problems
from hylo_gym.datasets.database import Place, places_of
from hylo_gym.datasets.digests import Script
from hylo_gym.datasets.header import Origin
from hylo_gym.rollouts.episode_table import OUTCOMES, ROW, EpisodeTable

_HEAD = struct.Struct("<IQI")  # a block's episodes, its bytes, and their CRC-32
_CRC = struct.Struct("<I")  # of the head, so that damage can't pass for a cut
_MAX_HEADER_BYTES = 2**26


class _Header(Origin):
    recording_format: Literal[1]
    action_shape: tuple[PositiveInt, ...]
    digests: tuple[str, ...]  # what each is of


class Format1File:
    """A last block that a crash cut short doesn't count."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        with path.open("rb") as file:
            try:
                header = _Header.model_validate_json(file.readline(_MAX_HEADER_BYTES))
            except ValidationError as error:
                problems = field_problems(error)[:300]
                raise RecordingError(
                    f"{path} is no recording of format 1 or 2: {problems}"
                ) from error
            self.origin = Origin(**{name: getattr(header, name) for name in Origin.model_fields})
            self.action_shape, self.digest_names = header.action_shape, header.digests
            self._step = np.dtype(
                [("action", "<f8", self.action_shape), ("digests", "<u4", (len(header.digests),))]
            )
            table, self._offsets = bytearray(), dict[Place, tuple[int, int]]()
            for rows, offsets in self._blocks(file):
                first = len(table) // ROW.itemsize
                self._offsets.update(zip(places_of(rows), enumerate(offsets, first), strict=True))
                table += rows.tobytes()
        self._rows = np.frombuffer(table, ROW)
        self.count = len(self._rows)

    def rows(self) -> np.ndarray:
        """Return a ROW for each episode, in the plan's order. The file has the shortest first."""
        return np.sort(self._rows, order=["task", "number"])

    def scripts(self, places: Iterable[Place]) -> Iterator[Script]:
        with self.path.open("rb") as file:
            for place in places:
                index, offset = self._offsets[place]
                episode = EpisodeTable(self._rows)[index]
                file.seek(offset)
                steps = np.frombuffer(
                    file.read((episode.length + 1) * self._step.itemsize), self._step
                )
                yield Script(episode, steps["action"], steps["digests"])

    def _blocks(self, file: BinaryIO) -> Iterator[tuple[np.ndarray, list[int]]]:
        """Yield each block's rows, and where the steps of each begin."""
        plan, total = self.origin.plan, self.path.stat().st_size
        while (start := file.tell()) + _HEAD.size + _CRC.size <= total:
            head = file.read(_HEAD.size)
            self._expect(file.read(_CRC.size) == _CRC.pack(zlib.crc32(head)), start)
            count, size, crc = _HEAD.unpack(head)
            if file.tell() + size > total:
                return
            data = file.read(size)
            self._expect(zlib.crc32(data) == crc and 0 < count * ROW.itemsize <= size, start)
            rows = np.frombuffer(data, ROW, count)
            sizes = (rows["length"].astype(np.int64) + 1) * self._step.itemsize
            self._expect(
                rows.nbytes + sizes.sum() == size
                and rows["task"].max() < len(plan.tasks)
                and rows["number"].max() < plan.episodes_per_task
                and rows["outcome"].max() < len(OUTCOMES)
                and rows["length"].min() > 0,
                start,
            )
            yield rows, (file.tell() - sizes[::-1].cumsum()[::-1]).tolist()

    def _expect(self, is_sound: object, start: int) -> None:
        if not is_sound:
            raise RecordingError(
                f"{self.path} is damaged after byte {start}. A copy of that many bytes is a "
                "recording of the episodes before it."
            )
