"""Which of a simulator's own tasks a TaskSpec means. Whatever can't be honoured is refused."""

from __future__ import annotations

from collections.abc import Sequence

from hylo_core import TaskError, TaskSpec
from hylo_core.protocol.errors import unknown

_USUAL_SUCCESS = {"kind": "builtin", "name": "goal_reached", "expr": None, "ref": None}


def check_task(spec: TaskSpec, own_tasks: Sequence[TaskSpec]) -> None:
    """`params` names the task. A user may change its id, instruction, horizon and tags."""
    if problem := _problem(spec, own_tasks):
        raise TaskError(f"The task {spec.id!r} can't be run here. {problem}")


def _problem(spec: TaskSpec, own_tasks: Sequence[TaskSpec]) -> str:
    keys = own_tasks[0].params
    for key in spec.params:
        if key not in keys:
            return unknown("params key", key, keys)
    for key in keys:
        choices = [own.params[key] for own in own_tasks]
        if spec.params.get(key) not in choices:
            return unknown(f"params[{key!r}]", spec.params.get(key), choices)
    own = next(own for own in own_tasks if own.params == spec.params)
    if spec.init != own.init and spec.init.kind != "seed":
        return f"Its init must be the seed or {own.init!r}, not {spec.init!r}."
    if spec.success != own.success and spec.success.model_dump() != _USUAL_SUCCESS:
        return f"The simulator decides success, as {own.success!r}, and not by {spec.success!r}."
    return ""
