"""The report of an evaluation, and its JSON file. Any part of one is a report too."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError
from pydantic_core import to_json

from hylo_core import ConfigError, TaskSpec
from hylo_core.formats.files import replacing
from hylo_core.protocol.contracts import Contract
from hylo_core.protocol.errors import field_problems
from hylo_gym.rollouts.episode_table import SIM_ERROR, SUCCESS, EpisodeTable

_Z = NormalDist().inv_cdf(0.975)
_PIECE = 1000  # episodes


class Plan(Contract):
    """All that decides the results. Parts that agree on it can be resumed and merged."""

    environment: str
    keywords: dict[str, Any]
    tasks: tuple[TaskSpec, ...]
    split: str
    episodes_per_task: int
    policy: str
    replan: int | None
    wrappers: tuple[str, ...]
    fingerprint: str
    versions: dict[str, str]

    def check_same(self, other: Plan, whose: str) -> None:
        if differ := [name for name, value in self if value != getattr(other, name)]:
            raise ConfigError(f"{whose} is of another job: its {', '.join(differ)} differ.")


class Score(Contract):
    """The rate and the means are over the `counted` episodes: those without a simulator error."""

    success_rate: float | None
    interval: tuple[float, float] | None  # Wilson's, at 95%
    successes: int
    counted: int
    sim_errors: int
    mean_return: float | None
    mean_length: float | None

    @classmethod
    def of(cls, rows: np.ndarray) -> Score:
        is_counted = rows["outcome"] != SIM_ERROR
        n, successes = int(is_counted.sum()), int((rows["outcome"] == SUCCESS).sum())

        def mean(column: str) -> float | None:
            return math.fsum(rows[column][is_counted]) / n if n else None

        return cls(
            success_rate=successes / n if n else None,
            interval=_wilson(successes, n) if n else None,
            successes=successes,
            counted=n,
            sim_errors=len(rows) - n,
            mean_return=mean("total_reward"),
            mean_length=mean("length"),
        )


def _wilson(successes: int, n: int) -> tuple[float, float]:
    centre = (successes + _Z**2 / 2) / (n + _Z**2)
    half = _Z * math.sqrt(successes * (n - successes) / n + _Z**2 / 4) / (n + _Z**2)
    return round(centre - half, 9) + 0.0, round(centre + half, 9)


class Report(Score):
    """The overall Score, one for each task, and every episode."""

    format: Literal[1] = 1
    is_complete: bool
    seconds: float
    tasks: dict[str, Score]
    plan: Plan
    episodes: EpisodeTable

    @classmethod
    def build(cls, plan: Plan, rows: np.ndarray, seconds: float) -> Report:
        rows = rows[np.lexsort((rows["number"], rows["task"]))]
        by_task = np.split(rows, rows["task"].searchsorted(range(1, len(plan.tasks))))
        return cls.model_construct(  # validating each episode would take longer than playing it
            **dict(Score.of(rows)),
            is_complete=len(rows) == len(plan.tasks) * plan.episodes_per_task,
            seconds=round(seconds, 2),
            tasks={task.id: Score.of(own) for task, own in zip(plan.tasks, by_task, strict=True)},
            plan=plan,
            episodes=EpisodeTable(rows),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Report:
        try:
            return cls.model_validate_json(Path(path).read_bytes())
        except ValidationError as error:
            problems = field_problems(error)[:300]
            raise ConfigError(f"{path} is no evaluation report of format 1: {problems}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it whole or not at all. The episodes go in pieces, since text is far larger."""
        with replacing(path) as partial, partial.open("wb") as file:
            file.write(self.model_dump_json(exclude={"episodes"})[:-1].encode() + b',"episodes":[')
            for start in range(0, len(self.episodes), _PIECE):
                piece = to_json(list(self.episodes[start : start + _PIECE]))
                file.write(b"," * bool(start) + piece[1:-1])
            file.write(b"]}\n")


def merge(parts: Mapping[str, Report]) -> Report:
    """Join the shards of one evaluation, given by their names."""
    plan = next(iter(parts.values())).plan
    seen: set[tuple[int, int]] = set()
    for name, part in parts.items():
        plan.check_same(part.plan, name)
        own = {episode[:2] for episode in part.episodes}
        if not seen.isdisjoint(own):
            raise ConfigError(f"{name} repeats episodes of another part.")
        seen |= own
    rows = np.concatenate([part.episodes.rows for part in parts.values()])
    return Report.build(plan, rows, sum(part.seconds for part in parts.values()))
