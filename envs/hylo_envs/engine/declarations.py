"""Checks on what a task's class declares, and that its methods return that."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hylo_core import BoxSpace, ConfigError, EnvironmentFault, TaskSpec
from hylo_envs.engine.rewards import Term
from hylo_envs.engine.task import Key, Outcome, Task

_ATTRIBUTES: dict[str, Any] = {"name": str, "control_hz": int | float, "action": BoxSpace}
_COLLECTIONS = {"tasks": TaskSpec, "state": Key, "privileged": Key, "reward_terms": Term}


def check_attributes(task: Task) -> None:
    owner = type(task).__name__
    for name, kind in _ATTRIBUTES.items():
        if not isinstance(getattr(task, name, None), kind):
            raise ConfigError(f"{owner} must declare {name}, as {getattr(kind, '__name__', kind)}.")
    if task.has_success and type(task).evaluate is Task.evaluate:
        raise ConfigError(f"{owner} must define evaluate(), or declare has_success = False.")
    for name, kind in _COLLECTIONS.items():
        declared = getattr(task, name, None)
        items = list(declared.values()) if isinstance(declared, Mapping) else declared
        if not isinstance(items, Sequence) or not all(isinstance(item, kind) for item in items):
            form = "a tuple" if name == "tasks" else "a dict"
            raise ConfigError(
                f"{owner}.{name} must be {form} of {kind.__name__}, not {declared!r:.80}."
            )


def check_declarations(task: Task, actions: np.ndarray) -> None:
    n, state = task.batch_size, task.observe()
    for method, arrays, keys in (
        ("observe", state, task.state),
        ("privileged_state", task.privileged_state(), task.privileged),
    ):
        found = [(name, np.shape(values)) for name, values in arrays.items()]
        _expect(task, method, found, [(name, (n, key.size)) for name, key in keys.items()])
    outcome = task.evaluate(state)
    _expect(task, "evaluate", type(outcome).__name__, Outcome.__name__)
    for name, mask in {"success": outcome.success, **outcome.failures}.items():
        _expect(task, "evaluate", (name, mask.shape, mask.dtype.name), (name, (n,), "bool"))
    for name, values in outcome.info.items():
        _expect(task, "evaluate", (name, np.shape(values)[:1]), (name, (n,)))
    terms = task.reward(state, outcome, actions)
    _expect(task, "reward", sorted(terms), sorted(task.reward_terms))
    for name, value in terms.items():
        _expect(task, "reward", (name, np.shape(value) or (n,)), (name, (n,)))


def check_frames(task: Task, frames: np.ndarray, shape: tuple[int, ...]) -> None:
    _expect(task, "render", (frames.shape, frames.dtype.name), (shape, "uint8"))


def _expect(task: Task, method: str, found: object, expected: object) -> None:
    if found != expected:
        raise EnvironmentFault(
            f"{type(task).__name__}.{method}() gave {found}, but {expected} was expected for "
            f"{task.batch_size} slots. Make the method and the class's declarations agree."
        )
