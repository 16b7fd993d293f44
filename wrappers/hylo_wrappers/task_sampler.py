"""Episodes from several tasks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from hylo_core import ConfigError, Episodes, TaskSpec
from hylo_core.protocol.batches import any_true, objects
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import AnyEnv, state_box
from hylo_wrappers.hooks import hooks_below
from hylo_wrappers.task_files import Tasks, choose_tasks
from hylo_wrappers.task_sources import TaskMix, check_weights
from hylo_wrappers.vector_info import latest


class TaskSampler(Wrapper):
    """Draws each episode, autoresets included, from `tasks` and `split`.

    A slot's next task depends only on its seed, its count of episodes and the weights.
    `info["task_index"]` is the running task's place in `tasks`, or -1 for any other.

    Args:
        tasks: TaskSpecs, the environment's own by id or index, or a task file. Default: all.
        split: "train", "validation" or "heldout".
        weights: how often to draw each task. None takes them in turn. Change it at any time.
        observe_task: add the index to the state, one-hot, as the key `task`.
    """

    def __init__(
        self,
        env: AnyEnv,
        tasks: Tasks | None = None,
        split: str = "train",
        weights: ArrayLike | None = None,
        observe_task: bool = False,
    ) -> None:
        super().__init__(env)
        hooks, own = hooks_below(self), self.description.tasks
        self.task_specs = choose_tasks(
            own if tasks is None else tasks, own, split, hooks.batch.check_task
        )
        self.split, self._mix = split, TaskMix(self.task_specs, split)
        self.weights = weights
        self.changes_observations = observe_task
        if observe_task:
            self._observe_task()
        hooks.task_source = self._mix
        hooks.reporters["task_index"] = _TaskIndex(self.task_specs, hooks.batch.batch_size)

    @property
    def weights(self) -> np.ndarray | None:
        return self._mix.weights

    @weights.setter
    def weights(self, weights: ArrayLike | None) -> None:
        self._mix.weights = (
            None if weights is None else check_weights(weights, len(self.task_specs))
        )

    def set_weights(self, weights: ArrayLike | None) -> None:
        """The same as assigning to `weights`, for `env_method` and `call`."""
        self.weights = weights

    def _observe_task(self) -> None:
        self.needs_observations()
        inner, count = self.description, len(self.task_specs)
        if "task" in inner.spec.observation.state:
            raise ConfigError("This env already has a state key named 'task'.")
        space, layout = inner.observation_space, inner.layout
        if isinstance(space, spaces.Dict):
            space = spaces.Dict([*space.items(), ("task", state_box(count))])
        else:
            size = spaces.flatdim(space)
            space, layout = state_box(size + count), layout | {"task": slice(size, size + count)}
        state = inner.spec.observation.state | {"task": (count,)}
        self.redescribe(inner.with_state(state, observation_space=space, layout=layout))
        self._one_hot = np.eye(count + 1, count, dtype=np.float32)  # the index -1 gives zeros
        self._indices: Any = np.full(self.batch_shape, -1)

    def transform_observation(self, observation: Any, info: dict[str, Any]) -> Any:
        if not self.changes_observations:
            return observation
        self._indices = latest(info, "task_index", self._indices)
        task = self._one_hot.take(self._indices, axis=0)
        if isinstance(observation, dict):
            return observation | {"task": task}
        return np.concatenate([observation, task], axis=-1)


class _TaskIndex:
    """Reports each slot's place in `specs`, looking it up only when its task has changed."""

    def __init__(self, specs: Sequence[TaskSpec], batch_size: int) -> None:
        self._specs, self._places = specs, {spec.id: place for place, spec in enumerate(specs)}
        self._scenarios, self._indices = objects(None, batch_size), np.full(batch_size, -1)

    def __call__(self, batch: Episodes) -> np.ndarray:
        changed = batch.scenarios != self._scenarios
        if any_true(changed):
            self._scenarios[...] = batch.scenarios
            for slot in changed.nonzero()[0].tolist():
                scenario = self._scenarios[slot]
                self._indices[slot] = self._place(scenario.base or scenario.spec)
        return self._indices.copy()

    def _place(self, spec: TaskSpec) -> int:
        place = self._places.get(spec.id, -1)
        if self._specs[place] is spec:
            return place
        if spec in self._specs:
            return self._specs.index(spec)
        # An evaluation hands over tasks that have the env's `params` in them already.
        is_same = (
            place >= 0
            and spec.model_copy(update={"params": self._specs[place].params}) == self._specs[place]
        )
        return place if is_same else -1
