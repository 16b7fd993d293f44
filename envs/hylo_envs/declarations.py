"""Checks that a task's methods return what its class declares."""

import numpy as np

from hylo_core import EnvironmentFault
from hylo_envs.task import Task


def check_declarations(task: Task, actions: np.ndarray) -> None:
    n, state = task.batch_size, task.observe()
    for method, arrays, keys in (
        ("observe", state, task.state),
        ("privileged_state", task.privileged_state(), task.privileged),
    ):
        found = [(name, np.shape(values)) for name, values in arrays.items()]
        _expect(task, method, found, [(name, (n, key.size)) for name, key in keys.items()])
    outcome = task.evaluate(state)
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
