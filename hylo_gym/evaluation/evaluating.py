"""`evaluate`: playing what is left of an evaluation, and saving as it goes."""

import contextlib
import os
from pathlib import Path
from typing import Any

from hylo_core import HyloError
from hylo_core.batch.factories import Factory
from hylo_gym.evaluation.highlights import Highlights
from hylo_gym.evaluation.report_file import ReportFile
from hylo_gym.rollouts.interrupts import always_then
from hylo_gym.rollouts.job import Job, ShowProgress
from hylo_gym.rollouts.report import NotSavedError, Report


def evaluate(
    id: Factory,
    policy: Any,
    episodes: int = 100,
    *,
    out: str | os.PathLike[str] | None = None,
    video: str | os.PathLike[str] | None = None,
    videos: int = 10,
    progress: ShowProgress = lambda done, total: None,
    **keywords: Any,
) -> Report:
    """Play the first `episodes` of a split of each task, each once, and return the report.

    `keywords` are `split`, `tasks`, `num_envs`, `replan`, `shard`, `wrappers`, `job_name`, and
    the env's own. docs/evaluation.md describes each.
    """
    with contextlib.ExitStack() as resources:
        file = ReportFile(resources, out)
        job = Job(resources, id, policy, episodes, **keywords)
        file.resume(job)
        highlights = Highlights(resources, job, Path(video), videos) if video else None
        with always_then(lambda: file.save(job)):
            for slots, rows in job.play(progress):
                if highlights:
                    highlights.consider(slots, rows)
                if file.is_due():
                    file.save(job)
        report = file.report_of(job)
        try:
            if file.failure:
                raise file.failure
            if highlights:
                highlights.film(report.episodes)
        except (HyloError, OSError) as error:
            raise NotSavedError(str(error), report) from error
    return report
