"""Learn PlanarReach from success alone, with SAC and hindsight experience replay."""

import numpy as np
import torch
from stable_baselines3 import SAC, HerReplayBuffer
from stable_baselines3.common.vec_env import VecNormalize

import hylo_gym
from hylo_gym.wrappers import GoalConditioned

ID = "hylo/PlanarReach-v0"


def train(steps: int = 300_000, seed: int = 0) -> float:
    """Return the success rate on held-out episodes."""
    torch.set_num_threads(1)
    # Relabelled episodes don't end at their new goal, so the real ones shouldn't either.
    settings = {"terminate_on_success": False, "max_episode_steps": 50}
    venv = hylo_gym.sb3.make_vec_env(ID, 32, wrappers=[GoalConditioned], **settings)
    venv = VecNormalize(venv, norm_reward=False)
    model = SAC(
        "MultiInputPolicy",
        venv,
        replay_buffer_class=HerReplayBuffer,
        policy_kwargs={"net_arch": [64, 64]},
        learning_starts=32 * 60,
        learning_rate=lambda remaining: 4e-3 * remaining,
        gradient_steps=2,
        ent_coef="auto_0.1",
        gamma=0.95,
        tau=0.02,
        seed=seed,
    ).learn(steps)

    def policy(observations, starts, instructions) -> np.ndarray:
        return model.predict(venv.normalize_obs(observations), deterministic=True)[0]

    return hylo_gym.evaluate(ID, policy, 1000, wrappers=[GoalConditioned]).success_rate


if __name__ == "__main__":
    print(f"Held-out success: {train():.1%}")
