"""`record`: playing a policy's episodes into a file, or on from where that file ends."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

from hylo_core import CapabilityError, ConfigError
from hylo_core.batch.factories import Factory
from hylo_gym.datasets.file import Appender, Header, RecordingFile
from hylo_gym.datasets.step_recorder import StepRecorder
from hylo_gym.rollouts.job import Job, ShowProgress
from hylo_gym.rollouts.report import Report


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
    """Store each episode in `out` as it ends. `keywords` are as for `evaluate`."""
    began, path = time.monotonic(), Path(out)
    with contextlib.ExitStack() as resources:
        job = Job(resources, id, policy, episodes, split=split, **keywords)
        if not job.batch.spec().capabilities.seedable:
            raise CapabilityError(
                f"{job.plan.environment} can't play an episode again, so no recording of it "
                "could be replayed."
            )
        if not path.exists() or _is_empty(path):  # as a job that failed at once leaves it
            path.unlink(missing_ok=True)
            with path.open("xb") as new:
                new.write(Header.of(job).model_dump_json().encode() + b"\n")
        file = RecordingFile(path)
        if len(earlier := file.episodes()):
            job.plan.check_same(file.header.plan, str(out))
        job.count_as_done(earlier)
        if len(earlier) and job.is_finished():
            raise ConfigError(f"{out} is finished, and a recording is never overwritten.")
        recorder = StepRecorder(job.batch)
        appender = resources.enter_context(contextlib.closing(Appender(path, file.end)))
        for slots, rows in job.play(progress):
            appender.append(rows, recorder.cut(slots))
    return job.report(time.monotonic() - began)


def _is_empty(path: Path) -> bool:
    return not len(RecordingFile(path).episodes())
