"""Policies: one batched callable, from observations to actions."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from hylo_core import CapabilityError, ConfigError, EnvSpec, FlatState, Layout
from hylo_core.factories import Factory, TaskChoice, choose_task, load
from hylo_core.signatures import signature_of
from hylo_gym.native import load_if_here, make_native, tasks_of
from hylo_gym.registry import Entry, resolve


class Policy(Protocol):
    """A batched callable, from observations, starts and instructions to actions."""

    def __call__(
        self, observations: Any, starts: np.ndarray, instructions: Sequence[str | None], /
    ) -> np.ndarray:
        """Return `(n, …)` actions. `starts` marks the slots that have just begun an episode."""


class ExpertPolicy:
    """A task's scripted solution. It reads flat or dict observations, of one env or of many."""

    def __init__(self, solve: Any, spec: EnvSpec) -> None:
        self._solve, self._layout = solve, Layout(spec.observation.state)

    def __call__(
        self,
        observations: Any,
        starts: np.ndarray | bool = False,
        instructions: Sequence[str | None] = (),
    ) -> np.ndarray:
        if not isinstance(observations, Mapping):
            if np.shape(observations)[-1:] != (self._layout.size,):
                raise ConfigError(
                    f"This expert reads {self._layout.size} state values, but the observation has "
                    f"shape {np.shape(observations)}. Give it the keywords that the env was given."
                )
            observations = FlatState(np.asarray(observations), self._layout)
        shapes = self._layout.shapes
        state = {
            key: np.asarray(observations[key], np.float64).reshape(-1, *shape)
            for key, shape in shapes.items()
        }
        key = next(iter(shapes))
        actions = self._solve(state, np.broadcast_to(starts, len(state[key]))).astype(np.float32)
        is_single = np.ndim(observations[key]) == len(shapes[key])
        return np.asarray(actions[0] if is_single else actions)


def expert_of(entry: Entry) -> Factory | None:
    return entry.expert or getattr(load_if_here(entry.factory), "expert", None)


def expert(name: Factory, task: TaskChoice | None = None, **keywords: Any) -> ExpertPolicy:
    """Return the scripted policy for an id or a name, and for the keywords the env was given."""
    entry = resolve(name)
    if (solver := expert_of(entry)) is None:
        raise CapabilityError(f"{entry.name} has no expert. Name one when you register it.")
    keywords.pop("obs_mode", None)
    with make_native(name, **keywords) as env:
        spec, tasks = env.spec(), tasks_of(env.batch, entry.factory)
    chosen = choose_task(tasks, entry.task if task is None else task)
    kind = load(solver)
    wanted = list(signature_of(kind).parameters)[2:]  # such as the robot
    given = {
        name: value for name, value in {**entry.keywords, **keywords}.items() if name in wanted
    }
    return ExpertPolicy(kind(spec, chosen, **given), spec)
