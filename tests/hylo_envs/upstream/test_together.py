"""The simulators side by side, under one policy and one learner."""

import contextlib
import runpy

import pytest
from stable_baselines3 import PPO

import hylo_gym
from tests.test_examples import EXAMPLES

pytestmark = pytest.mark.upstream
EXAMPLE = runpy.run_path(EXAMPLES / "pick_anywhere.py")


@pytest.mark.parametrize("id_", EXAMPLE["SIMULATORS"])
def test_one_policy_lifts_the_cube(id_):
    assert EXAMPLE["lift"](id_) > 0.1


@pytest.mark.parametrize(
    "id_", ["hylo/LiberoSpatial-v0", "hylo/Robosuite-Door-v0", "hylo/ManiSkill-PushCube-v0"]
)
def test_sb3_trains_over_two_workers(id_):
    venv = hylo_gym.sb3.make_vec_env(id_, 2, seed=0, workers=2, max_episode_steps=20)
    with contextlib.closing(venv):
        model = PPO("MlpPolicy", venv, n_steps=16, batch_size=32, seed=0)
        before = model.policy.parameters_to_vector()
        model.learn(96)
    assert (model.policy.parameters_to_vector() != before).any()
    assert [episode["l"] for episode in model.ep_info_buffer] == [20] * 4
