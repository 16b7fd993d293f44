"""RL Zoo's experiment manager, with one batch of ours in place of its DummyVecEnv."""

import argparse
from pathlib import Path

import gymnasium as gym
import torch
from rl_zoo3.exp_manager import ExperimentManager

import hylo_gym

ID = "hylo/PlanarReach-v0"
# The Zoo reads this from the file that its `config` names.
hyperparams = {
    ID: {
        "policy": "MlpPolicy",
        "n_envs": 256,
        "n_timesteps": 250_000,
        "n_steps": 8,
        "batch_size": 512,
        "n_epochs": 5,
        "gamma": 0.9,
        "learning_rate": "lin_3e-3",
    }
}


def one_batch(makers: list) -> hylo_gym.sb3.VecEnv:
    """The Zoo hands over a function for each env. The first tells the id and its keywords."""
    with makers[0]() as env:
        spec = env.unwrapped.spec
    return hylo_gym.sb3.VecEnv(gym.make_vec(spec, len(makers), autoreset_mode="SameStep"))


class BatchedManager(ExperimentManager):
    default_vec_env_cls = staticmethod(one_batch)


def train(seed: int = 0) -> float:
    """Return the success rate on held-out episodes. The Zoo saves the run under logs/."""
    torch.set_num_threads(1)
    manager = BatchedManager(
        argparse.Namespace(),
        "ppo",
        ID,
        "logs",
        config=__file__,
        seed=seed,
        eval_freq=-1,
        log_interval=-1,
    )
    model, _ = manager.setup_experiment()
    manager.learn(model)
    manager.save_trained_model(model)
    (saved,) = Path(manager.save_path).glob("*.zip")
    return hylo_gym.evaluate(ID, saved, 1000).success_rate


if __name__ == "__main__":
    print(f"Held-out success: {train():.1%}")
