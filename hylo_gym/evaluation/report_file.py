"""The file in which a running evaluation keeps its report."""

import contextlib
import os
import time
from pathlib import Path

from hylo_core import OutputError
from hylo_core.formats.files import sole_writer
from hylo_gym.rollouts.job import Job
from hylo_gym.rollouts.report import Report

_SAVE_EVERY = 10.0  # s


class ReportFile:
    """Without a `path` it saves nothing."""

    def __init__(
        self, resources: contextlib.ExitStack, path: str | os.PathLike[str] | None
    ) -> None:
        if path:
            resources.enter_context(sole_writer(path))
        self._path, self._saved_at = path, time.monotonic()
        self._latest = Report.load(path) if path and Path(path).exists() else None
        self._began = self._saved_at - (self._latest.seconds if self._latest else 0)
        self._saved = len(self._latest.episodes) if self._latest else 0
        # Of the last save. It doesn't stop the episodes, since their result can still be shown.
        self.failure: OutputError | None = None

    def resume(self, job: Job) -> None:
        if self._latest:
            job.plan.check_same(self._latest.plan, str(self._path))
            job.count_as_done(self._latest.episodes.rows)

    def report_of(self, job: Job) -> Report:
        if not self._latest or len(self._latest.episodes) < job.count_done():
            self._latest = job.report(time.monotonic() - self._began)
        return self._latest

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at > _SAVE_EVERY

    def save(self, job: Job) -> None:
        if self._path and job.count_done() > self._saved:
            try:
                self.report_of(job).save(self._path)
                self._saved, self.failure = job.count_done(), None
            except OutputError as error:
                self.failure = error
        self._saved_at = time.monotonic()
