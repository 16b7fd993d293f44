"""Many TaskInstances held as arrays, so that a reset needs no Python object for each slot."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Sequence, overload

import numpy as np

from hylo_core.batch.seeds import split_base
from hylo_core.protocol.batches import objects
from hylo_core.protocol.contracts import TaskInstance, TaskSpec
from hylo_core.protocol.errors import TaskError
from hylo_core.protocol.frozen import frozen


@dataclass(frozen=True, eq=False)
class TaskInSplit:
    """A task and a split, which many episodes share.

    It is compared by identity, which is quick, so it can be the key of a cache.
    """

    spec: TaskSpec
    split: str = "train"
    base: TaskSpec | None = None  # the task that `spec` was made from, by changing its params

    def __post_init__(self) -> None:
        # What is cached for it would not follow a change.
        vars(self.spec)["params"] = frozen(self.spec.params)


@dataclass(frozen=True, eq=False)
class TaskArray(Sequence[TaskInstance]):
    """A sequence of TaskInstances, as `(n,)` arrays. `scenarios` has each one's task and split."""

    scenarios: np.ndarray
    seeds: np.ndarray
    episode_indices: np.ndarray

    @classmethod
    def of(cls, tasks: Sequence[TaskInstance]) -> TaskArray:
        """Return `tasks` as arrays."""
        if type(tasks) is cls:
            return tasks
        if isinstance(tasks, TaskInstance):
            raise TaskError("A batch takes a sequence of TaskInstances, one for each slot.")
        array = cls.blank(len(tasks))
        scenarios: dict[tuple[int, str], TaskInSplit] = {}
        for row, task in enumerate(map(TaskInstance.adopt, tasks)):
            if not isinstance(task, TaskInstance):
                raise TaskError(
                    f"Expected a TaskInstance, not {task!r:.80}. "
                    "Make one with hylo_core.TaskInstance(spec=..., seed=...)."
                )
            scenario = TaskInSplit(task.spec, task.split)
            array.scenarios[row] = scenarios.setdefault((id(task.spec), task.split), scenario)
            array.seeds[row], array.episode_indices[row] = task.seed, task.episode_index
        return array

    @classmethod
    def blank(cls, rows: int) -> TaskArray:
        """Return rows that hold no task until they are assigned one."""
        return cls(objects(None, rows), np.zeros(rows, np.uint64), np.zeros(rows, np.uint64))

    @classmethod
    def from_split(cls, spec: TaskSpec, split: str, episodes: int | np.ndarray) -> TaskArray:
        """Return a split's first `episodes`, or those of these numbers.

        Episode k has the seed `base + k` and the index k.
        """
        indices = episodes if isinstance(episodes, np.ndarray) else np.arange(episodes)
        indices = indices.astype(np.uint64)
        seeds = indices + np.uint64(split_base(split))
        return cls(objects(TaskInSplit(spec, split), len(indices)), seeds, indices)

    def groups(self) -> list[tuple[TaskInSplit, slice | np.ndarray]]:
        """Return each TaskInSplit with the rows that run it."""
        scenarios = self.scenarios.tolist()
        if len(set(scenarios)) == 1:
            return [(scenarios[0], slice(None))]
        rows: dict[TaskInSplit, list[int]] = {}
        for row, scenario in enumerate(scenarios):
            rows.setdefault(scenario, []).append(row)
        return [(scenario, np.array(indices)) for scenario, indices in rows.items()]

    def __len__(self) -> int:
        return len(self.seeds)

    @overload
    def __getitem__(self, rows: int) -> TaskInstance: ...
    @overload
    def __getitem__(self, rows: slice | np.ndarray) -> TaskArray: ...
    def __getitem__(self, rows: Any) -> TaskInstance | TaskArray:
        scenario, seed, index = self.scenarios[rows], self.seeds[rows], self.episode_indices[rows]
        if isinstance(scenario, np.ndarray):
            return TaskArray(scenario, seed, index)
        if scenario is None:
            raise TaskError(f"Slot {rows} has no task yet. Reset it first.")
        return TaskInstance(
            spec=scenario.spec, seed=seed, episode_index=index, split=scenario.split
        )

    def __setitem__(self, rows: slice | np.ndarray, tasks: TaskArray) -> None:
        self.scenarios[rows] = tasks.scenarios
        self.seeds[rows] = tasks.seeds
        self.episode_indices[rows] = tasks.episode_indices
