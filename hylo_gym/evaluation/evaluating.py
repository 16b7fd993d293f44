"""`evaluate`: playing what is left of an evaluation, and saving as it goes."""

import contextlib
import os
import time
from typing import Any

from hylo_core import ConfigError
from hylo_core.batch.factories import Factory
from hylo_gym.evaluation.highlights import Highlights
from hylo_gym.evaluation.report_file import ReportFile
from hylo_gym.rollouts.job import Job, ShowProgress
from hylo_gym.rollouts.report import Report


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
    began = time.monotonic()
    file = ReportFile(out) if out else None
    with contextlib.ExitStack() as resources:
        job = Job(resources, id, policy, episodes, **keywords)
        if earlier := file and file.earlier:
            job.plan.check_same(earlier.plan, str(out))
            job.count_as_done(earlier.episodes.rows)
            began -= earlier.seconds
            if job.is_finished():
                raise ConfigError(f"{out} is finished, and a report is never overwritten.")
        highlights = Highlights(job, video, videos) if video else None
        try:
            for slots, rows in job.play(progress):
                if highlights:
                    highlights.consider(slots, rows)
                if file and file.is_due():
                    file.save(job.report(time.monotonic() - began))
        finally:
            report = job.report(time.monotonic() - began)
            if file and report.episodes:
                file.save(report)
    if highlights:
        highlights.film()
    return report
