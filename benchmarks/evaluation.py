"""Evaluating 10,000 episodes, against only stepping and against Stable-Baselines3's own way."""

import contextlib
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import hylo_gym
from benchmarks.timing import Row, Timer
from benchmarks.workloads import Run

REACH, SLOTS = "hylo/PlanarReach-v0", 256


class AsModel:
    """The expert, so that every side plays episodes of the same length."""

    def __init__(self) -> None:
        self._expert = hylo_gym.expert(REACH)

    def predict(self, observations: np.ndarray, **_: Any) -> tuple[np.ndarray, None]:
        return self._expert(observations), None


@contextlib.contextmanager
def evaluating() -> Run:
    yield lambda: sum(each.length for each in hylo_gym.evaluate(REACH, "expert", 10_000).episodes)


@contextlib.contextmanager
def stepping() -> Run:
    with contextlib.closing(gym.make_vec(REACH, SLOTS)) as envs:
        expert = hylo_gym.expert(REACH)

        def run() -> float:
            observations, _ = envs.reset(seed=0)
            for _ in range(300):
                observations = envs.step(expert(observations))[0]
            return 300 * SLOTS

        yield run


@contextlib.contextmanager
def sb3s_own() -> Run:
    env, model = Monitor(gym.make(REACH)), AsModel()
    yield lambda: sum(evaluate_policy(model, env, 100, return_episode_rewards=True)[1])


def run(timer: Timer) -> Iterator[Row]:
    name = "evaluate, 10,000 episodes, vs"
    yield timer.ratio(f"{name} stepping the vector env", evaluating(), stepping(), 0.8)
    yield timer.ratio(f"{name} SB3's evaluate_policy on one env", evaluating(), sb3s_own(), 10)
