"""The file in which a running evaluation keeps its report."""

import os
import time
from pathlib import Path

from hylo_core import ConfigError
from hylo_gym.rollouts.report import Report

_SAVE_EVERY = 10.0  # s


class ReportFile:
    """It replaces only what it has itself read or written."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self._saved_at = Path(path), time.monotonic()
        if not self.path.parent.is_dir():
            raise ConfigError(f"There is no folder {self.path.parent} for the report.")
        self._known = self._content()
        self.earlier = None if self._known is None else Report.load(path)

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at > _SAVE_EVERY

    def save(self, report: Report) -> None:
        if self._content() != self._known:
            report.save(spare := f"{self.path}.{os.getpid()}")
            raise ConfigError(
                f"Another job has written {self.path}, so this one's episodes are in {spare}. "
                "Give each shard a file of its own."
            )
        report.save(self.path)
        self._known, self._saved_at = self._content(), time.monotonic()

    def _content(self) -> int | None:
        return hash(self.path.read_bytes()) if self.path.exists() else None
