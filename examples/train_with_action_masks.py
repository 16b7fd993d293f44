"""Learn PointReach with nine discrete actions and MaskablePPO (`pip install sb3-contrib`)."""

from functools import partial

import numpy as np
import torch
from sb3_contrib import MaskablePPO

import hylo_gym
from hylo_gym.wrappers import DiscreteActions

ID = "hylo/PointReach-v0"
POSITION = hylo_gym.describe(ID).layout["pos"]


def not_into_a_wall(observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Forbid the actions that push outwards within 0.1 m of a wall."""
    return (observations[:, None, POSITION] * actions < 0.9).all(axis=2)


def train(steps: int = 200_000, seed: int = 0) -> float:
    """Return the success rate on held-out episodes."""
    torch.set_num_threads(1)
    discrete = partial(DiscreteActions, bins=3, mask=not_into_a_wall)
    venv = hylo_gym.sb3.make_vec_env(ID, 128, wrappers=[discrete])
    model = MaskablePPO(
        "MlpPolicy", venv, n_steps=16, batch_size=512, gamma=0.9, learning_rate=3e-3, seed=seed
    ).learn(steps)

    def policy(observations, starts, instructions) -> np.ndarray:
        masks = not_into_a_wall(observations, venv.vector_env.actions)
        return model.predict(observations, action_masks=masks, deterministic=True)[0]

    return hylo_gym.evaluate(ID, policy, 1000, wrappers=[discrete]).success_rate


if __name__ == "__main__":
    print(f"Held-out success: {train():.1%}")
