"""The file of a recording, which is a SQLite database. docs/recording.md describes its tables."""

import contextlib
import functools
import itertools
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from hylo_core import OutputError, RecordingError
from hylo_core.protocol.errors import field_problems
from hylo_gym.datasets.header import Contents, Header, Origin
from hylo_gym.datasets.stored import Packer, StoredEpisode
from hylo_gym.rollouts.episode_table import OUTCOMES, ROW

_MAGIC = b"SQLite format 3\0"
_SCHEMA = (
    "CREATE TABLE about (header TEXT, crc INTEGER, episodes INTEGER)",
    "CREATE TABLE episodes (task INTEGER, number INTEGER, outcome INTEGER, total_reward REAL, "
    "length INTEGER, steps BLOB)",
    "CREATE UNIQUE INDEX by_place ON episodes (task, number, outcome, total_reward, length)",
    "CREATE TABLE blobs (task INTEGER, number INTEGER, name TEXT, step INTEGER, data BLOB)",
    "CREATE UNIQUE INDEX by_step ON blobs (task, number, name, step)",
)
_READ_AT_ONCE = 64  # episodes. A reader holds up a writer only for that long
_PATIENCE = 60.0  # s, for the other to finish

type Row = tuple[Any, ...]
type Place = tuple[int, int]  # an episode's task, by its place in the plan, and its number


def is_database(path: Path) -> bool:
    """An empty file is an empty database. So is one whose first write was cut short."""
    with path.open("rb") as file:
        return _MAGIC.startswith(file.read(len(_MAGIC)).rstrip(b"\0"))


def _connect(path: Path, mode: str) -> contextlib.closing[sqlite3.Connection]:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return contextlib.closing(
        sqlite3.connect(uri, timeout=_PATIENCE, uri=True, isolation_level=None)
    )


class Database:
    """Reads one. It holds nothing open, so it can be pickled or forked."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        with self._reading() as database:
            schema = [sql for (sql,) in database.execute("SELECT sql FROM sqlite_schema")]
            if not schema:
                raise EmptyRecordingError(f"{path} has no episodes: its job stored none.")
            if schema != list(_SCHEMA):  # so it has no view or trigger of a stranger's either
                raise RecordingError(f"{path} is no recording of format 1 or 2.")
            ((size,),) = database.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
            self._expect(self.path.stat().st_size >= size, "its end is missing")
            ((text, crc, self.count),) = database.execute("SELECT * FROM about")
            self._expect(zlib.crc32(text.encode()) == crc, "its header's checksum is wrong")
        try:
            header = Header.model_validate_json(text)
        except ValidationError as error:
            problems = field_problems(error)[:300]
            raise RecordingError(f"{path} is no recording of format 1 or 2: {problems}") from error
        self.origin, self.contents = header.origin, header.contents

    def rows(self) -> np.ndarray:
        """Return a ROW for each episode, in the plan's order."""
        with self._reading() as database:
            query = f"SELECT {', '.join(ROW.names or ())} FROM episodes ORDER BY task, number"
            rows = np.fromiter(database.execute(query), ROW)
        self._expect(len(rows) == self.count, "episodes are missing")
        return rows

    def read(self, places: Iterable[Place]) -> Iterator[StoredEpisode]:
        for group in itertools.batched(places, _READ_AT_ONCE, strict=False):
            with self._reading() as database:
                query = "SELECT steps FROM episodes WHERE task = ? AND number = ?"
                found = [database.execute(query, place).fetchone() for place in group]
            for place, row in zip(group, found, strict=True):
                self._expect(row, f"episode {place[1]} is missing")
                blobs = functools.partial(self._blobs, place)
                stored = StoredEpisode.from_bytes(self.contents, row[0], blobs)
                self._expect(stored.episode[:2] == place, "its index is wrong")
                yield stored

    def _blobs(self, place: Place, name: str) -> list[bytes]:
        with self._reading() as database:
            query = (
                "SELECT data FROM blobs WHERE task = ? AND number = ? AND name = ? ORDER BY step"
            )
            return [data for (data,) in database.execute(query, (*place, name))]

    @contextlib.contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        try:
            # Writable if it may be, to undo the last write of a job that was killed.
            with _connect(self.path, "rw") as database:
                database.execute("BEGIN")
                yield database
        except RecordingError:
            raise
        except (sqlite3.Error, ValueError, TypeError, AttributeError, OverflowError) as error:
            self._expect(False, str(error))

    def _expect(self, is_sound: object, fault: str) -> None:
        if not is_sound:
            raise RecordingError(f"{self.path} is damaged, or was not copied whole: {fault}.")


class EmptyRecordingError(RecordingError):
    """The file is what a job leaves that is killed during its first write."""


class Writer:
    """Adds episodes to a new or an existing file. The caller must be its `sole_writer`."""

    def __init__(self, path: Path, origin: Origin) -> None:
        self._path, self._origin, self._pack = path, origin, Packer()
        self._waiting: list[tuple[Row, list[Row]]] = []  # each episode's row, and its blobs'
        self._described: Contents | None = None  # by the header that it last wrote

    def add(self, stored: StoredEpisode) -> None:
        task, number, outcome, *rest = stored.episode
        blobs = [
            (task, number, name, step, data)
            for name in stored.contents.blobs
            for step, data in enumerate(stored.blobs(name))
        ]
        row = (task, number, OUTCOMES.index(outcome), *rest, stored.to_bytes(self._pack))
        self._contents = stored.contents
        self._waiting.append((row, blobs))

    def commit(self) -> None:
        """Store the episodes that were added: all of them or, after any crash, none."""
        if self._waiting:
            self._write()

    def rewrite_header(self, contents: Contents) -> None:
        self._contents = contents
        self._write()

    def _write(self) -> None:
        try:
            with _connect(self._path, "rwc") as database:
                database.execute("PRAGMA page_size = 1024")  # larger pages waste more
                database.execute("BEGIN IMMEDIATE")
                self._insert(database)
                database.execute("COMMIT")
        except sqlite3.Error as error:
            if self._path.is_file() and not self._path.stat().st_size:
                self._path.unlink()
            raise OutputError(f"Can't write {self._path}: {error}. Is the disk full?") from error
        self._waiting.clear()
        self._described = self._contents

    def _insert(self, database: sqlite3.Connection) -> None:
        if not database.execute("SELECT 1 FROM sqlite_schema").fetchone():
            for statement in (*_SCHEMA, "INSERT INTO about VALUES ('', 0, 0)"):
                database.execute(statement)
        rows, blobs = ([each[part] for each in self._waiting] for part in (0, 1))
        # A Ctrl-C just after a commit leaves its episodes waiting.
        insert = "INSERT OR IGNORE INTO"
        added = database.executemany(f"{insert} episodes VALUES (?, ?, ?, ?, ?, ?)", rows).rowcount
        database.executemany(f"{insert} blobs VALUES (?, ?, ?, ?, ?)", itertools.chain(*blobs))
        database.execute("UPDATE about SET episodes = episodes + ?", (added,))
        if self._contents != self._described:  # seldom, since a robot's meshes make it large
            header = Header(origin=self._origin, contents=self._contents).model_dump_json()
            checksum = zlib.crc32(header.encode())
            database.execute("UPDATE about SET header = ?, crc = ?", (header, checksum))


def places_of(rows: np.ndarray) -> Sequence[Place]:
    return rows[["task", "number"]].tolist()
