"""A stored episode as its reader sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hylo_core import TaskInstance
from hylo_core.protocol.batches import REWARD_AMOUNTS
from hylo_gym.datasets.header import STATE
from hylo_gym.datasets.simulating import Difference
from hylo_gym.datasets.stored import StoredEpisode
from hylo_gym.rollouts.episode_table import Verdict


@dataclass(frozen=True)
class Trajectory:
    """An episode of T steps. `observations` and `privileged` have T + 1 rows, and the rest T."""

    task: TaskInstance
    instruction: str
    outcome: Verdict  # as recorded
    observations: Any
    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    success: np.ndarray
    difference: Difference | None  # from the recording, if it was simulated again
    privileged: dict[str, np.ndarray] | None = None


def paid_by_term(
    stored: StoredEpisode, task: TaskInstance, weights: Mapping[str, float]
) -> dict[str, np.ndarray]:
    """Return what each term pays on each step. `weights` replace those of the task."""
    if REWARD_AMOUNTS not in stored.contents.names_under(STATE):
        return {}
    amounts = stored[STATE + REWARD_AMOUNTS][1:].astype(float)
    if stored.episode.outcome.endswith("sim_error"):
        amounts[-1] = 0  # that step never happened
    weights = {
        **stored.contents.details.reward_weights,
        **task.spec.params.get("reward_weights", {}),
        **weights,
    }
    return {name: weight * amounts[:, i] for i, (name, weight) in enumerate(weights.items())}
