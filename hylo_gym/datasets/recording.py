"""`record`: playing a policy's episodes into a file, or on from where that file ends."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core import ConfigError
from hylo_core.batch.factories import Factory
from hylo_core.formats.files import sole_writer
from hylo_gym.datasets.database import Database, EmptyRecordingError, Writer
from hylo_gym.datasets.header import Origin
from hylo_gym.datasets.opening import open_recording
from hylo_gym.datasets.step_recorder import StepRecorder
from hylo_gym.rollouts.episode_table import ROW, EpisodeTable
from hylo_gym.rollouts.interrupts import always_then
from hylo_gym.rollouts.job import Job, ShowProgress
from hylo_gym.rollouts.report import Report

_COMMIT_EVERY = 0.5  # s. Each waits for the disk


def record(
    id: Factory,
    policy: Any,
    episodes: int = 100,
    *,
    out: str | os.PathLike[str],
    split: str = "train",
    progress: ShowProgress = lambda done, total: None,
    **keywords: Any,
) -> Report:
    """Store episodes in `out`, or add those that it lacks. `keywords` are as for `evaluate`."""
    began, path = time.monotonic(), Path(out)
    with sole_writer(path), contextlib.ExitStack() as resources:
        job = Job(resources, id, policy, episodes, split=split, **keywords)
        job.count_as_done(_earlier_episodes(path, job))
        recorder, writer = StepRecorder(job.batch, job.config), Writer(path, Origin.of(job))
        job.batch.watchers.append(_Committer(writer))
        with always_then(writer.commit):
            for slots, rows in job.play(progress):
                for slot, episode in zip(slots.tolist(), EpisodeTable(rows), strict=True):
                    writer.add(recorder.cut(slot, episode))
    return job.report(time.monotonic() - began)


def _earlier_episodes(path: Path, job: Job) -> np.ndarray:
    try:
        file = open_recording(path)
    except FileNotFoundError, EmptyRecordingError:
        return np.empty(0, ROW)
    if not isinstance(file, Database):
        raise ConfigError(f"{path} is of format 1, which is only read. Record into a new file.")
    count, rows = job.plan.episodes_per_task, file.rows()
    job.plan.check_same(file.origin.plan.model_copy(update={"episodes_per_task": count}), str(path))
    if count < (needed := rows["number"].max() + 1):
        raise ConfigError(
            f"{path} has episodes beyond the first {count}, and a recording is never overwritten. "
            f"Ask for {needed} or more."
        )
    if count != file.origin.plan.episodes_per_task and count == needed:
        Writer(path, Origin.of(job)).rewrite_header(file.contents)  # no new episode may do it
    return rows


class _Committer:
    """A Watcher, since an episode that has ended must not wait for the next to end."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._due = writer, time.monotonic() + _COMMIT_EVERY

    def stepped(self, *_: Any) -> None:
        if time.monotonic() > self._due:
            self._writer.commit()
            self._due = time.monotonic() + _COMMIT_EVERY

    began = stepped
