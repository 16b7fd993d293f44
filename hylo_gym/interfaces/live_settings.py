"""What a running Env or VectorEnv lets you change, for the episodes that start from then on."""

import weakref
from typing import Any

from hylo_core import Episodes, TaskArray, TaskSpec
from hylo_core.batch.checks import check_count
from hylo_core.batch.task_array import TaskInSplit
from hylo_core.protocol.contracts import MAX_STEPS, merge_params


class ChangedParams:
    """Puts the same `changes` into the params of every task."""

    def __init__(self, changes: dict[str, Any]) -> None:
        self.changes = changes
        self._made: weakref.WeakKeyDictionary[TaskInSplit, TaskInSplit] = (
            weakref.WeakKeyDictionary()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return ChangedParams, (self.changes,)

    def with_more(self, changes: dict[str, Any]) -> ChangedParams:
        return ChangedParams(merge_params(self.changes, changes))

    def of_task(self, spec: TaskSpec) -> TaskSpec:
        return spec.with_params(**self.changes) if self.changes else spec

    def apply(self, tasks: TaskArray) -> None:
        for scenario, rows in tasks.groups() if self.changes else ():
            if scenario not in self._made:
                spec = self.of_task(scenario.spec)
                self._made[scenario] = TaskInSplit(spec, scenario.split, scenario.spec)
            tasks.scenarios[rows] = self._made[scenario]


class LiveSettings:
    """The part of our Env and VectorEnv that a curriculum uses."""

    hooks: Any

    def set_params(self, **changes: Any) -> None:
        """Change these params of every task. A running episode keeps those that it began with."""
        params = self.hooks.params.with_more(changes)
        self.hooks.batch.check_task(params.of_task(self.hooks.task))
        self.hooks.params = params

    @property
    def params(self) -> dict[str, Any]:
        """The params with which the env's own task would start now. Assigning is `set_params`."""
        return TaskInSplit(self.hooks.params.of_task(self.hooks.task)).spec.params

    @params.setter
    def params(self, changes: dict[str, Any]) -> None:
        self.set_params(**changes)

    @property
    def max_episode_steps(self) -> int:
        """The horizon of the env's own task. Assigning sets that of every task."""
        batch: Episodes = self.hooks.batch
        return batch.horizon_of(self.hooks.task)

    @max_episode_steps.setter
    def max_episode_steps(self, steps: int) -> None:
        self.hooks.batch.limit_steps(check_count("max_episode_steps", steps, MAX_STEPS))
