"""The report of an evaluation, and its JSON file. Any part of one is a report too."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, ValidationError
from pydantic_core import to_json

from hylo_core import ConfigError, OutputError, TaskSpec
from hylo_core.batch import snapshot_starts
from hylo_core.formats.files import replacing
from hylo_core.protocol.contracts import Contract
from hylo_core.protocol.errors import field_problems
from hylo_gym.policies.kept_models import with_models_unpacked
from hylo_gym.rollouts.episode_table import EpisodeTable
from hylo_gym.rollouts.scores import Sample, Score

_PIECE = 1000  # episodes
_IF_ONLY_DATA = (
    " A digest covers all the data that code refers to. If only harmless data differs, such as the"
    " shard's number, give every part the same job_name (--job-name)."
)


class Plan(Contract):
    """All that decides the results. Parts that agree on it can be resumed and merged."""

    model_config = Contract.model_config | {"ser_json_bytes": "base64", "val_json_bytes": "base64"}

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
    # Of the code, objects and files behind the names above. None: that part can't be identified.
    digests: dict[str, str | None] = {}
    # Zip archives of the robots and objects, for which `keywords` has "$MODEL/" and their key.
    models: dict[str, bytes] = Field({}, repr=False)

    def env_keywords(self) -> dict[str, Any]:
        """Return keywords that make the same env here, with its robots and objects unpacked."""
        return with_models_unpacked(self.keywords, self.models)

    @property
    def total(self) -> int:
        """How many episodes it has, over all tasks."""
        return len(self.tasks) * self.episodes_per_task

    def check_same(self, other: Plan, whose: str) -> None:
        differ = [name for name, value in self if value != getattr(other, name)]
        differ = [name for name in differ if name != "models"]  # the keywords tell of those
        if "digests" in differ:
            parts = self.digests | other.digests
            differ.remove("digests")
            differ += [
                part
                for part in parts
                if self.digests.get(part) != other.digests.get(part) and part not in differ
            ]
        if differ:
            way_out = _IF_ONLY_DATA if self.digests != other.digests else ""
            raise ConfigError(
                f"{whose} is of another job. It differs in: {', '.join(differ)}.{way_out}"
            )
        if unknown := [part for part, digest in self.digests.items() if digest is None]:
            raise ConfigError(
                f"{whose} may be of another job, since nothing identifies the {unknown[0]}. To "
                "resume or merge such a job, give every part of it the same job_name (--job-name)."
            )


class Report(Score):
    """The overall Score, one for each task, and every episode."""

    format: Literal[1, 2] = 2
    is_complete: bool
    seconds: float
    tasks: dict[str, Score]
    plan: Plan
    episodes: EpisodeTable

    @classmethod
    def build(
        cls, plan: Plan, rows: np.ndarray, seconds: float, unfinished: Sequence[int] = ()
    ) -> Report:
        """`unfinished` counts, for each task, the episodes that its job had yet to play."""
        rows = rows[np.lexsort((rows["number"], rows["task"]))]
        by_task = np.split(rows, rows["task"].searchsorted(range(1, len(plan.tasks))))
        samples = {
            task.id: Sample(own, left, snapshot_starts.file_of(task) is not None)
            for task, own, left in zip(
                plan.tasks, by_task, unfinished or [0] * len(by_task), strict=True
            )
        }
        return cls.model_construct(  # validating each episode would take longer than playing it
            **dict(Score.of(list(samples.values()))),
            is_complete=len(rows) == plan.total,
            seconds=round(seconds, 2),
            tasks={id: Score.of([sample]) for id, sample in samples.items()},
            plan=plan,
            episodes=EpisodeTable(rows),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Report:
        try:
            return cls.model_validate_json(Path(path).read_bytes())
        except ValidationError as error:
            problems = field_problems(error)[:300]
            raise ConfigError(
                f"{path} is no evaluation report of format 1 or 2: {problems}"
            ) from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it whole or not at all."""
        with replacing(path) as partial:
            self.write_to(partial)

    def write_to(self, path: Path) -> None:
        """The episodes go in pieces, since their text is far larger than they are."""
        with path.open("wb") as file:
            file.write(self.model_dump_json(exclude={"episodes"})[:-1].encode() + b',"episodes":[')
            for start in range(0, len(self.episodes), _PIECE):
                piece = to_json(list(self.episodes[start : start + _PIECE]))
                file.write(b"," * bool(start) + piece[1:-1])
            file.write(b"]}\n")


class NotSavedError(OutputError):
    """The episodes were played, but something couldn't be written. `report` is their result."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report


def merge(parts: Mapping[str, Report]) -> Report:
    """Join the shards of one evaluation, given by their names."""
    plan = next(iter(parts.values())).plan
    seen: set[tuple[int, int]] = set()
    for index, (name, part) in enumerate(parts.items()):
        if index:
            plan.check_same(part.plan, name)
        own = {episode[:2] for episode in part.episodes}
        if not seen.isdisjoint(own):
            raise ConfigError(f"{name} repeats episodes of another part.")
        seen |= own
    rows = np.concatenate([part.episodes.rows for part in parts.values()])
    missing = plan.episodes_per_task - np.bincount(rows["task"], minlength=len(plan.tasks))
    unfinished = [
        min(gap, sum(part.tasks[task.id].unfinished for part in parts.values()))
        for task, gap in zip(plan.tasks, missing.tolist(), strict=True)
    ]
    return Report.build(plan, rows, sum(part.seconds for part in parts.values()), unfinished)
