"""The tasks that a slot runs, as a function of its seed and its count of episodes."""

import numpy as np

from hylo_core import TaskArray, TaskSpec
from hylo_core.batches import objects
from hylo_core.seeds import derive
from hylo_core.task_array import Scenario


def episode_seeds(slot_seeds: np.ndarray, episodes: np.ndarray) -> np.ndarray:
    """Return the slot's own seed for its first episode, and hashes of it for the later ones."""
    return np.where(episodes, derive(slot_seeds, episodes), slot_seeds)


class OneTask:
    """The default source: training episodes of one TaskSpec."""

    def __init__(self, spec: TaskSpec) -> None:
        self._scenario = Scenario(spec)

    def __call__(self, slot_seeds: np.ndarray, episodes: np.ndarray) -> TaskArray:
        # The index counts on from the seed, so autoresets visit every stored init state in turn.
        seeds, indices = episode_seeds(slot_seeds, episodes), slot_seeds + episodes
        return TaskArray(objects(self._scenario, len(seeds)), seeds, indices)
