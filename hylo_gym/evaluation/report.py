"""The report of an evaluation, and its JSON file. Any part of one is a report too."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

from hylo_core import ConfigError, TaskSpec
from hylo_core.contracts import Contract
from hylo_core.errors import field_problems
from hylo_core.files import write_whole

_Z = NormalDist().inv_cdf(0.975)


class Episode(NamedTuple):
    task: int  # its place in the plan's tasks
    number: int  # in its split
    outcome: Literal["success", "failure", "sim_error"]
    total_reward: float
    length: int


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

    def check_same(self, other: "Plan", whose: str) -> None:
        if differ := [name for name, value in self if value != getattr(other, name)]:
            raise ConfigError(f"{whose} is of another evaluation: its {', '.join(differ)} differ.")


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
    def of(cls, episodes: Sequence[Episode]) -> "Score":
        counted = [episode for episode in episodes if episode.outcome != "sim_error"]
        n, successes = len(counted), sum(episode.outcome == "success" for episode in counted)

        def mean(values: Iterable[float]) -> float | None:
            return math.fsum(values) / n if n else None

        return cls(
            success_rate=successes / n if n else None,
            interval=_wilson(successes, n) if n else None,
            successes=successes,
            counted=n,
            sim_errors=len(episodes) - n,
            mean_return=mean(episode.total_reward for episode in counted),
            mean_length=mean(episode.length for episode in counted),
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
    episodes: tuple[Episode, ...]

    @classmethod
    def build(cls, plan: Plan, episodes: Iterable[Episode], seconds: float) -> "Report":
        ordered = sorted(episodes)
        by_task: list[list[Episode]] = [[] for _ in plan.tasks]
        for episode in ordered:
            by_task[episode.task].append(episode)
        return cls.model_construct(  # validating each episode would take longer than playing it
            **dict(Score.of(ordered)),
            is_complete=len(ordered) == len(plan.tasks) * plan.episodes_per_task,
            seconds=round(seconds, 2),
            tasks={task.id: Score.of(own) for task, own in zip(plan.tasks, by_task, strict=True)},
            plan=plan,
            episodes=tuple(ordered),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Report":
        try:
            return cls.model_validate_json(Path(path).read_bytes())
        except ValidationError as error:
            problems = field_problems(error)[:300]
            raise ConfigError(f"{path} is no evaluation report of format 1: {problems}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it whole or not at all."""
        write_whole(path, self.model_dump_json())


def merge(parts: Mapping[str, Report]) -> Report:
    """Join the shards of one evaluation, given by their names."""
    episodes: dict[tuple[int, int], Episode] = {}
    plan = next(iter(parts.values())).plan
    for name, part in parts.items():
        plan.check_same(part.plan, name)
        for episode in part.episodes:
            if episodes.setdefault(episode[:2], episode) is not episode:
                raise ConfigError(f"{name} repeats episodes of another part.")
    return Report.build(plan, episodes.values(), sum(part.seconds for part in parts.values()))
