"""The tasks that a slot runs, as a function of its seed and its count of episodes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from hylo_core import ConfigError, TaskArray, TaskSpec
from hylo_core.batch.seeds import derive, split_base, stream, unit_interval
from hylo_core.batch.task_array import TaskInSplit
from hylo_core.protocol.batches import objects

_SPLIT_SIZE = np.uint64(10_000)


def episode_seeds(slot_seeds: np.ndarray, episodes: np.ndarray) -> np.ndarray:
    """Return the slot's own seed for its first episode, and hashes of it for the later ones."""
    return np.where(episodes, derive(slot_seeds, episodes), slot_seeds)


class OneTask:
    """The default source: training episodes of one TaskSpec."""

    def __init__(self, spec: TaskSpec) -> None:
        self._scenario = TaskInSplit(spec)

    def __call__(self, slot_seeds: np.ndarray, episodes: np.ndarray) -> TaskArray:
        # The index counts on from the seed, so autoresets visit every stored init state in turn.
        seeds, indices = episode_seeds(slot_seeds, episodes), slot_seeds + episodes
        return TaskArray(objects(self._scenario, len(seeds)), seeds, indices)


class TaskMix:
    """Episodes of several TaskSpecs from one split: in turn or, once it has weights, at random."""

    def __init__(self, specs: Sequence[TaskSpec], split: str) -> None:
        self._scenarios = np.array([TaskInSplit(spec, split) for spec in specs])
        self._base = np.uint64(split_base(split))
        self.weights: np.ndarray | None = None

    def __call__(self, slot_seeds: np.ndarray, episodes: np.ndarray) -> TaskArray:
        seeds, indices = episode_seeds(slot_seeds, episodes), slot_seeds + episodes
        if self.weights is None:
            # Each task's own index rises by one a turn, so that it visits every init state.
            count = np.uint64(len(self._scenarios))
            choices, indices = indices % count, slot_seeds + episodes // count
        else:
            draws = unit_interval(derive(seeds, stream("task")))
            # Checked again, since its owner may write into it.
            totals = check_weights(self.weights, len(self._scenarios)).cumsum()
            choices = (totals / totals[-1]).searchsorted(draws, side="right")
        if self._base:  # an evaluation split is a numbered list, whose episode k has seed base + k
            indices = seeds % _SPLIT_SIZE
            seeds = self._base + indices
        return TaskArray(self._scenarios[choices], seeds, indices)


def check_weights(weights: ArrayLike, count: int) -> np.ndarray:
    """Return a float copy."""
    try:
        values = np.array(weights, float)
    except TypeError, ValueError:
        values = np.empty(0)  # refused below
    if not (values.shape == (count,) and values.min() >= 0 and 0 < values.sum() < np.inf):
        raise ConfigError(
            f"weights must be {count} finite numbers in the order of the tasks, none negative and "
            f"not all zero, not {weights!r:.80}."
        )
    return values
