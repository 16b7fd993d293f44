"""`record`: playing a policy's episodes into a file, or on from where that file ends."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core import CapabilityError, ConfigError
from hylo_core.factories import Factory
from hylo_gym.evaluation.episode_table import ROW
from hylo_gym.evaluation.job import Job, Progress
from hylo_gym.evaluation.report import Report
from hylo_gym.recording.file import Appender, Header, RecordingFile
from hylo_gym.recording.tape import Tape


def record(
    id: Factory,
    policy: Any,
    episodes: int = 100,
    *,
    out: str | os.PathLike[str],
    split: str = "train",
    progress: Progress = lambda done, total: None,
    **keywords: Any,
) -> Report:
    """Store each episode in `out` as it ends. `keywords` are as for `evaluate`."""
    began, path = time.monotonic(), Path(out)
    with contextlib.ExitStack() as resources:
        job = Job(resources, id, policy, episodes, split=split, **keywords)
        if job.batch.details().picks_episodes or not job.batch.spec().capabilities.seedable:
            raise CapabilityError(
                f"{job.plan.environment} can't play an episode again, so no recording of it "
                "could be replayed."
            )
        if path.exists() and not len(RecordingFile(path).episodes()):
            path.unlink()  # of a job that failed before its first episode
        if not path.exists():
            with path.open("xb") as new:
                new.write(Header.of(job, id).model_dump_json().encode() + b"\n")
        file = RecordingFile(path)
        job.plan.check_same(file.header.plan, str(out))
        done = bytearray(file.episodes().tobytes())
        left = job.left(np.frombuffer(bytes(done), ROW))
        if done and not left.any():
            raise ConfigError(f"{out} is finished, and a recording is never overwritten.")
        total, tape = len(done) // ROW.itemsize + int(left.sum()), Tape(job.batch)
        appender = resources.enter_context(contextlib.closing(Appender(path, file.end)))
        for slots, rows in job.play(left):
            appender.append(rows, tape.cut(slots))
            done += rows.tobytes()
            progress(len(done) // ROW.itemsize, total)
    return Report.build(job.plan, np.frombuffer(done, ROW), time.monotonic() - began)
