"""What a handle returns for one logical env."""

import enum
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

type Info = dict[str, Any]


class Kind(enum.StrEnum):
    """Which of the two handles one is."""

    SCALAR = "scalar"
    VECTOR = "vector"


class Reset(NamedTuple):
    """The start of an episode."""

    observation: bytes
    mask: bytes | None
    info: Info


class Step(NamedTuple):
    """One step. If it ended an episode, the observation and the info are that episode's last."""

    observation: bytes
    mask: bytes | None
    reward: float
    done: bool  # Gymnasium's `terminated`
    truncated: bool
    info: Info
    episode_return: float | None = None  # set on the step that ends an episode


class Episode(NamedTuple):
    """A finished episode: the reward of each step, and its last step."""

    rewards: np.ndarray
    last: Step


type EpisodeReturn = Callable[[Episode], float]


def total_reward(episode: Episode) -> float:
    """Score an episode by the sum of its rewards."""
    return float(episode.rewards.sum())
