"""Train PPO with a critic that sees privileged state, then run the actor without it."""

import numpy as np
import torch
from stable_baselines3 import PPO

import hylo_gym
from hylo_gym.sb3 import AsymmetricPolicy
from hylo_gym.wrappers import PrivilegedObservation

ID = "hylo/PlanarReach-v0"


def train(steps: int = 200_000, seed: int = 0) -> float:
    """Return the success rate on held-out episodes of the plain env."""
    torch.set_num_threads(1)
    venv = hylo_gym.sb3.make_vec_env(ID, 128, wrappers=[PrivilegedObservation])
    model = PPO(
        AsymmetricPolicy, venv, n_steps=16, batch_size=512, gamma=0.9, learning_rate=2e-3, seed=seed
    ).learn(steps)

    def policy(observations, starts, instructions) -> np.ndarray:
        return model.predict(observations, deterministic=True)[0]

    return hylo_gym.evaluate(ID, policy, 1000).success_rate


if __name__ == "__main__":
    print(f"Held-out success: {train():.1%}")
