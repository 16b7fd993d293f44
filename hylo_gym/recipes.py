"""The hyperparameters of `hylo-gym train`."""

from typing import Any

from pydantic import PositiveFloat, PositiveInt

from hylo_core import Contract


class Recipe(Contract):
    """PPO's settings. An environment changes those it needs to when it registers."""

    steps: PositiveInt = 1_000_000
    slots: PositiveInt = 256
    rollout_steps: PositiveInt = 16  # for each slot, between updates
    batch_size: PositiveInt = 512
    epochs: PositiveInt = 5
    learning_rate: PositiveFloat = 1e-3  # falls to 0 in a straight line
    gamma: PositiveFloat = 0.95
    gae_lambda: PositiveFloat = 0.95
    layers: tuple[PositiveInt, ...] = (64, 64)  # of the actor, and of the critic
    initial_noise: PositiveFloat = 1.0  # the standard deviation of each action
    standardise: bool = False  # flat observations, by their running mean and variance
    episode_steps: PositiveInt | None = None  # a shorter horizon in training, for more fresh starts
    held_out_episodes: PositiveInt = 1000
    keywords: dict[str, Any] = {}  # for the environment
