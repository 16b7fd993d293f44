"""A task's scripted solution, as a policy."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hylo_core import CapabilityError, ConfigError, EnvSpec, FlatState, Layout, TaskSpec
from hylo_core.batch.factories import Factory, TaskChoice, load
from hylo_core.batch.signatures import signature_of
from hylo_gym.config import Entry, EnvConfig
from hylo_gym.registry.entries import configure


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
        if missing := [key for key in shapes if key not in observations]:
            raise ConfigError(
                f'This expert reads {missing[0]!r}, which obs_mode="sensors" leaves out. Record it '
                "without that keyword, and give the keyword to Replay or to the export."
            )
        state = {
            key: np.asarray(observations[key], np.float64).reshape(-1, *shape)
            for key, shape in shapes.items()
        }
        key = next(iter(shapes))
        actions = self._solve(state, np.broadcast_to(starts, len(state[key]))).astype(np.float32)
        is_single = np.ndim(observations[key]) == len(shapes[key])
        return np.asarray(actions[0] if is_single else actions)


def expert_of(entry: Entry) -> Factory | None:
    return entry.expert or getattr(entry.load(), "expert", None)


def expert(name: Factory, task: TaskChoice | None = None, **keywords: Any) -> ExpertPolicy:
    """Return the scripted policy for an id or a name, and for the keywords the env was given."""
    config = configure(name, keywords if task is None else keywords | {"task": task})
    return expert_for(config)


def expert_for(config: EnvConfig, task: TaskSpec | None = None) -> ExpertPolicy:
    if (solver := expert_of(config.entry)) is None:
        raise CapabilityError(f"{config.entry.name} has no expert. Name one when you register it.")
    with contextlib.closing(config.open(1)) as batch:
        spec, task = batch.spec(), task or config.chosen_task(config.tasks(batch))
    task = task.with_params(**config.changed_params())
    kind = load(solver)
    wanted = list(signature_of(kind).parameters)[2:]  # such as the robot
    given = {name: value for name, value in config.keywords().items() if name in wanted}
    return ExpertPolicy(kind(spec, task, **given), spec)
