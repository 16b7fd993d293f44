"""Train a CNN policy on PlanarReach from its camera alone.

The default is a few updates, which show that the pieces fit. It is far too few to solve the task.
"""

import argparse

from gymnasium.wrappers.vector import TransformObservation
from stable_baselines3 import PPO

import hylo_gym


def pixels_only(envs):
    image = envs.single_observation_space["top"]
    return TransformObservation(envs, lambda parts: parts["top"], single_observation_space=image)


def train(steps: int = 4096, size: tuple[int, int] = (64, 64)) -> PPO:
    venv = hylo_gym.sb3.make_vec_env(
        "hylo/PlanarReach-v0",
        8,
        seed=0,
        cameras={"top": size},
        wrappers=[pixels_only],
        autoreset_mode="NextStep",  # the only mode that Gymnasium's wrapper takes in all versions
    )
    model = PPO("CnnPolicy", venv, n_steps=32, n_epochs=2, seed=0, verbose=1).learn(steps)
    venv.close()
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4096)
    train(parser.parse_args().steps)
