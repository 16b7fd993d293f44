"""Reading a TaskSpec for one of our tasks. Whatever the task can't honour is refused by name."""

from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError

from hylo_core import TaskError, TaskSpec
from hylo_core.protocol.errors import field_problems, unknown
from hylo_envs.engine.predicates import CallablePredicate
from hylo_envs.engine.ranges import RangedParams
from hylo_envs.engine.task import Task, TaskParams


@dataclass(frozen=True)
class TaskSettings:
    """A TaskSpec, checked."""

    params: RangedParams[TaskParams]
    reward_weights: np.ndarray  # in the order of the task's terms
    predicate: CallablePredicate | None  # None: the task's own rule

    @classmethod
    def read(cls, task: Task, spec: TaskSpec) -> TaskSettings:
        try:
            _check_init(spec)
            predicate = _read_success(task, spec)
            params = _read_params(task, spec)
        except TaskError as error:
            raise TaskError(
                f"{task.name} can't run the task {spec.id!r}. {error}"
            ) from error.__cause__
        weights = [
            params.lowest.reward_weights.get(name, term.weight)
            for name, term in task.reward_terms.items()
        ]
        return cls(params, np.array(weights), predicate)


def _check_init(spec: TaskSpec) -> None:
    if spec.init.kind != "seed":
        raise TaskError(unknown("init kind", spec.init.kind, ["seed"]))


def _read_success(task: Task, spec: TaskSpec) -> CallablePredicate | None:
    if spec.success.kind == "callable":
        return CallablePredicate.read(spec.success.ref)
    if spec.success.kind != "builtin":
        raise TaskError(unknown("success kind", spec.success.kind, ["builtin", "callable"]))
    rules = {"goal_reached"} | {own.success.name for own in task.tasks}
    if spec.success.name not in rules:
        raise TaskError(unknown("success rule", spec.success.name, sorted(rules)))
    return None


def _read_params(task: Task, spec: TaskSpec) -> RangedParams[TaskParams]:
    for key in spec.params:
        if key not in task.Params.model_fields:
            raise TaskError(unknown("params key", key, task.Params.model_fields))
    try:
        params = RangedParams(task.Params, spec.params)
    except ValidationError as error:
        raise TaskError(f"In params, {field_problems(error)}.") from error
    for name in params.lowest.reward_weights:
        if name not in task.reward_terms:
            raise TaskError(unknown("reward term", name, task.reward_terms))
    return params
