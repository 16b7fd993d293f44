"""What a recording says of itself: the job that it is of, and what it keeps of each step."""

import functools
import platform
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from hylo_core import Contract, EndingRule, EnvDetails, EnvSpec, TaskArray, TaskInstance
from hylo_gym.rollouts.episode_table import Episode
from hylo_gym.rollouts.job import Job
from hylo_gym.rollouts.report import Plan

# These begin the names of columns, and of blobs.
PRIVILEGED, STATE, IMAGE = "privileged/", "state/", "image/"
SNAPSHOT = "snapshot"


def this_platform() -> str:
    return f"{platform.system()} {platform.machine()}"


class Origin(Contract):
    """What every format knows: enough to play its episodes again."""

    id: str  # what the env was asked for by
    plan: Plan
    ending: EndingRule
    platform: str

    @staticmethod
    def of(job: Job) -> Origin:
        entry = job.config.entry
        return Origin(
            id=entry.id or entry.name,
            plan=job.plan,
            ending=job.batch.ending,
            platform=this_platform(),
        )

    def task_of(self, episode: Episode) -> TaskInstance:
        spec = self.plan.tasks[episode.task]
        return TaskArray.from_split(spec, self.plan.split, np.array([episode.number]))[0]


class Column(Contract):
    """Numbers of which each step has the same count."""

    name: str
    dtype: Literal["<f8", "<f4", "<i8", "<u8", "|u1", "|b1"]
    shape: tuple[NonNegativeInt, ...]


class Contents(Contract):
    """What is kept of each step. A blob is bytes of any length, such as an image."""

    spec: EnvSpec
    details: EnvDetails
    columns: tuple[Column, ...]
    blobs: tuple[str, ...]

    @functools.cached_property
    def row_type(self) -> np.dtype:
        return np.dtype([(each.name, each.dtype, each.shape) for each in self.columns])

    def names_under(self, prefix: str) -> list[str]:
        names = (*(each.name for each in self.columns), *self.blobs)
        return [name.removeprefix(prefix) for name in names if name.startswith(prefix)]


class Header(Contract):
    recording_format: Literal[2] = 2
    origin: Origin
    contents: Contents
