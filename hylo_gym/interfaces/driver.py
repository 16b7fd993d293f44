"""What our Env and VectorEnv share: a native batch, its seed streams and the wrappers' hooks."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError

from hylo_core import (
    ActionError,
    BatchedObservation,
    BatchedStepResult,
    ConfigError,
    EndingRule,
    TaskArray,
    TaskError,
    TaskInstance,
)
from hylo_core.batch.checks import as_numbers
from hylo_core.protocol.batches import REWARD_PREFIX, any_true, objects
from hylo_core.protocol.errors import field_problems, unknown
from hylo_gym.config import EnvConfig
from hylo_gym.interfaces.array_conversion import teach_array_conversion
from hylo_gym.interfaces.live_settings import ChangedParams
from hylo_gym.interfaces.observations import ObservationFormat
from hylo_wrappers.hooks import Reporter, TaskSource
from hylo_wrappers.task_sources import OneTask


class Driver:
    """Chooses each slot's next task, and steps the batch. It implements the wrappers' `Hooks`."""

    def __init__(self, config: EnvConfig, batch_size: int) -> None:
        self.batch = config.open(batch_size)
        tasks, spec = config.tasks(self.batch), self.batch.spec()
        self.task = config.chosen_task(tasks)
        self.params = ChangedParams(config.changed_params())
        self.batch.check_task(self.params.of_task(self.task))
        teach_array_conversion()
        self.format = ObservationFormat(spec, self.batch.details(), config.obs_mode, config.cameras)
        self.description = self.format.describe(tasks)
        self.task_source: TaskSource = OneTask(self.task)
        self.chunk_size: int | None = None
        self.reporters: dict[str, Reporter] = {}
        self._seeds = np.random.default_rng().integers(2**64, size=batch_size, dtype=np.uint64)
        self._episodes = np.zeros(batch_size, np.uint64)

    @property
    def ending(self) -> EndingRule:
        return self.batch.ending

    @ending.setter
    def ending(self, rule: EndingRule) -> None:
        self.batch.ending = rule

    def reset(
        self,
        slots: np.ndarray,
        seeds: Sequence[int | None] | None = None,
        tasks: Sequence[TaskInstance] | None = None,
    ) -> BatchedObservation:
        """Start the next episode of `slots`. `seeds` and `tasks` have an entry for each of them."""
        slot_seeds, episodes = self._seeds[slots], self._episodes[slots]
        for row, seed in enumerate(seeds or ()):
            if seed is not None:
                slot_seeds[row], episodes[row] = seed, 0
        if tasks is None:
            self.params.apply(chosen := self.task_source(slot_seeds, episodes))
        else:
            chosen = TaskArray.of(tasks)
        observation = self.batch.reset_batch(chosen, slots)
        self._seeds[slots], self._episodes[slots] = slot_seeds, episodes + np.uint64(1)
        if None in (said := observation.instruction.tolist()):  # an env needn't repeat its task's
            own = (scenario.spec.instruction for scenario in chosen.scenarios)
            observation.instruction[:] = [
                text or task for text, task in zip(said, own, strict=True)
            ]
        for key, report in self.reporters.items():
            observation.extra[key] = report(self.batch)[slots]
        return observation

    def step(self, actions: Any) -> BatchedStepResult:
        """Step every running slot, by one action or by a chunk of them."""
        step = self.batch.step_batch if self.chunk_size is None else self._step_chunks
        result = step(actions)
        if self.reporters:
            result.info.update({key: report(self.batch) for key, report in self.reporters.items()})
        return result

    def _step_chunks(self, actions: Any) -> BatchedStepResult:
        chunks = as_numbers(actions)
        if chunks.shape[1:2] != (self.chunk_size,):
            raise ActionError(
                f"Expected {self.chunk_size} actions for each slot, got shape {chunks.shape[1:]}."
            )
        *early, last = map(self.batch.check_actions, chunks.swapaxes(0, 1))
        earned: dict[str, Any] = collections.defaultdict(float)
        for action in early:
            if any_true(self.batch.running):
                for name, paid in _rewards_of(self.batch.step_batch(action, images=False)):
                    earned[name] += paid
        result = self.batch.step_batch(last)
        for name, paid in _rewards_of(result):
            paid += earned[name]
        return result


def _rewards_of(result: BatchedStepResult) -> list[tuple[str, np.ndarray]]:
    """Return the total, and any of its terms."""
    terms = [item for item in result.info.items() if item[0].startswith(REWARD_PREFIX)]
    return [("", result.reward), *terms]


def step_info(result: BatchedStepResult) -> dict[str, np.ndarray]:
    """Return the columns of Gymnasium's info after a step."""
    return {**result.info, "success": result.success, "is_success": result.success.copy()}


def reset_info(observation: BatchedObservation) -> dict[str, np.ndarray]:
    """Return the columns of Gymnasium's info after a reset. It has a step's standard keys too."""
    rows = len(observation.time)
    return {
        **observation.extra,
        "instruction": observation.instruction,
        "sim_error": objects("", rows),
        "fail_reason": objects("", rows),
        "success": np.zeros(rows, bool),
        "is_success": np.zeros(rows, bool),
    }


def read_task(task: Any) -> Any:
    """A dataset keeps its episodes' reset options, and in those a TaskInstance as JSON."""
    try:
        return TaskInstance.model_validate_json(task) if isinstance(task, str) else task
    except ValidationError as error:
        raise TaskError(
            f"Expected a TaskInstance, or one as JSON, not {task!r:.80}: {field_problems(error)}."
        ) from error


def check_options(options: Mapping[str, Any] | None, *known: str) -> Mapping[str, Any]:
    """Refuse a misspelled reset option."""
    for key in options or ():
        if key not in known:
            raise ConfigError(unknown("reset option", key, known))
    return options or {}
