import gymnasium as gym
import numpy as np
import pytest

from hylo_gym.evaluation import run_episodes
from hylo_gym.registry import resolve
from tests.rollouts import task_of
from tests.toys import COUNTER


@pytest.mark.parametrize("slots", [1, 3, 16])
def test_each_episode_counts_once_whichever_finishes_first(slots):
    def solves_odd_seeds(observations, starts, instructions):
        return np.round(observations * 100) % 2

    envs = gym.make_vec(resolve(COUNTER).gym_spec(), slots)
    results = run_episodes(envs, solves_odd_seeds, [task_of(COUNTER, seed) for seed in range(10)])
    assert results.success.tolist() == [False, True] * 5
    assert results.lengths.tolist() == [10, 3] * 5
    assert results.returns.tolist() == [0, 3] * 5
