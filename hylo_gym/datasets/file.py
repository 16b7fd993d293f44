"""The file of a recording: a line of JSON, then blocks of episodes. docs/recording.md has more."""

import array
import os
import platform
import struct
import time
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import PositiveInt, ValidationError

from hylo_core import Contract, EndingRule, RecordingError
from hylo_core.protocol.errors import field_problems
from hylo_gym.datasets.digests import Digests
from hylo_gym.rollouts.episode_table import OUTCOMES, ROW, Episode, EpisodeTable
from hylo_gym.rollouts.job import Job
from hylo_gym.rollouts.report import Plan

_HEAD = struct.Struct("<IQI")  # a block's episodes, its bytes, and their CRC-32
_CRC = struct.Struct("<I")  # of the head, so that damage can't pass for a cut
_MAX_HEADER_BYTES = 2**26
_SYNC_EVERY = 5.0  # s


def this_platform() -> str:
    return f"{platform.system()} {platform.machine()}"


class Header(Contract):
    recording_format: Literal[1, 2]
    id: str  # what the env was asked for by
    plan: Plan
    ending: EndingRule
    action_shape: tuple[PositiveInt, ...]
    digests: tuple[str, ...]  # what each is of
    platform: str

    @classmethod
    def of(cls, job: Job) -> Header:
        entry = job.config.entry
        return cls(
            recording_format=2,
            id=entry.id or entry.name,
            plan=job.plan,
            ending=job.batch.ending,
            action_shape=job.batch.spec().action.shape,
            digests=Digests(job.batch.layout).names,
            platform=this_platform(),
        )


def step_type(action_shape: tuple[int, ...], digests: int) -> np.dtype:
    return np.dtype([("action", "<f8", action_shape), ("digests", "<u4", (digests,))])


class StoredEpisode(NamedTuple):
    """One stored episode. `steps` has a row for its reset, and one for each step."""

    episode: Episode
    steps: np.ndarray


def split_episodes(rows: np.ndarray, steps: np.ndarray) -> list[StoredEpisode]:
    parts = np.split(steps, np.cumsum(rows["length"] + 1)[:-1])
    return [StoredEpisode(*pair) for pair in zip(EpisodeTable(rows), parts, strict=True)]


class RecordingFile:
    """Reads a block at a time. A last block that a crash cut short doesn't count."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        with self.path.open("rb") as file:
            line = file.readline(_MAX_HEADER_BYTES)
        try:
            self.header = Header.model_validate_json(line)
        except ValidationError as error:
            problems = field_problems(error)[:300]
            raise RecordingError(f"{path} is no recording of format 1 or 2: {problems}") from error
        self._start = self.end = len(line)  # `end` is that of the last block read

    def stored_episodes(self, outcomes: Collection[str] = OUTCOMES) -> Iterator[StoredEpisode]:
        """Yield them by task and number. The file has them as they ended, the shortest first."""
        kind = step_type(self.header.action_shape, len(self.header.digests))
        table, offsets = bytearray(), array.array("q")
        for rows, steps in self._blocks():
            table += rows.tobytes()
            sizes = (rows["length"].astype(np.int64) + 1) * kind.itemsize
            offsets.extend(self.end - steps.nbytes + sizes.cumsum() - sizes)
        rows = np.frombuffer(table, ROW)
        episodes = EpisodeTable(rows)
        with self.path.open("rb") as file:
            for index in np.lexsort((rows["number"], rows["task"])):
                if (episode := episodes[index]).outcome in outcomes:
                    file.seek(offsets[index])
                    data = file.read((episode.length + 1) * kind.itemsize)
                    yield StoredEpisode(episode, np.frombuffer(data, kind))

    def episodes(self) -> np.ndarray:
        """Return a ROW for each."""
        table = bytearray()
        for rows, _ in self._blocks():
            table += rows.tobytes()
        return np.frombuffer(table, ROW)

    def _blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        with self.path.open("rb") as file:
            self.end, total = file.seek(self._start), self.path.stat().st_size
            while file.tell() + _HEAD.size + _CRC.size <= total:
                head = file.read(_HEAD.size)
                self._expect(file.read(_CRC.size) == _CRC.pack(zlib.crc32(head)))
                count, size, crc = _HEAD.unpack(head)
                if file.tell() + size > total:
                    return
                data = file.read(size)
                self._expect(zlib.crc32(data) == crc and 0 < count * ROW.itemsize <= size)
                block = self._parse(data, count)
                self.end = file.tell()
                yield block

    def _parse(self, data: bytes, count: int) -> tuple[np.ndarray, np.ndarray]:
        header, rows = self.header, np.frombuffer(data, ROW, count)
        kind = step_type(header.action_shape, len(header.digests))
        self._expect(
            rows.nbytes + (int(rows["length"].sum()) + count) * kind.itemsize == len(data)
            and rows["task"].max() < len(header.plan.tasks)
            and rows["number"].max() < header.plan.episodes_per_task
            and rows["outcome"].max() < len(OUTCOMES)
            and rows["length"].min() > 0
        )
        return rows, np.frombuffer(data, kind, offset=rows.nbytes)

    def _expect(self, is_sound: object) -> None:
        if not is_sound:
            raise RecordingError(
                f"{self.path} is damaged after byte {self.end}. A copy of that many bytes is a "
                "whole recording of the episodes before it."
            )


class Appender:
    """Adds blocks to a file whose sound part ends at `end`. Each is one unbuffered write."""

    def __init__(self, path: Path, end: int) -> None:
        self._file, self._end = path.open("ab", buffering=0), end
        self._file.truncate(end)
        self._synced_at = time.monotonic()

    def append(self, rows: np.ndarray, steps: np.ndarray) -> None:
        data = rows.tobytes() + steps.tobytes()
        head = _HEAD.pack(len(rows), len(data), zlib.crc32(data))
        block = head + _CRC.pack(zlib.crc32(head)) + data
        status = os.fstat(self._file.fileno())
        if status.st_size != self._end or not status.st_nlink:
            raise RecordingError(f"Another job is writing {self._file.name}. Give each its own.")
        if self._file.write(block) != len(block):
            raise RecordingError(f"The disk is too full for {self._file.name}.")
        self._end += len(block)
        if time.monotonic() - self._synced_at > _SYNC_EVERY:
            self._sync()

    def close(self) -> None:
        with self._file:
            self._sync()

    def _sync(self) -> None:
        os.fsync(self._file.fileno())
        self._synced_at = time.monotonic()
