import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import hylo_gym
from hylo_core import ConfigError
from hylo_gym.wrappers import TaskSampler
from tests.rollouts import BUILTIN_IDS, REACH, assert_same, task_of
from tests.toys import COUNTER

torch.set_num_threads(1)


@pytest.mark.parametrize("id_", BUILTIN_IDS)
@pytest.mark.parametrize(("obs_mode", "policy"), [("state", "Mlp"), ("dict", "MultiInput")])
def test_check_env_passes_and_ppo_learns_saves_and_loads(id_, obs_mode, policy):
    check_env(gym.make(id_, obs_mode=obs_mode))
    venv = hylo_gym.sb3.make_vec_env(id_, 4, seed=0, obs_mode=obs_mode)
    model = PPO(f"{policy}Policy", venv, n_steps=16, n_epochs=1).learn(64)
    model.save("model")
    observations = venv.reset()
    assert_same(*(m.predict(observations, deterministic=True) for m in (model, PPO.load("model"))))


@pytest.mark.slow
def test_stock_ppo_reaches_95_percent_in_100k_steps():
    model = PPO("MlpPolicy", gym.make(REACH), seed=0).learn(100_000)
    assert hylo_gym.evaluate(REACH, model, 1000).success_rate >= 0.95


def test_episodes_and_successes_are_logged():
    venv = VecNormalize(hylo_gym.sb3.make_vec_env(COUNTER, 8, seed=0))
    model = PPO("MlpPolicy", venv, n_steps=64, seed=0).learn(512)
    assert max(episode["l"] for episode in model.ep_info_buffer) == 10
    assert 0 < np.mean(model.ep_success_buffer) < 1
    evaluate_policy(model, venv)  # warns, which fails the test, if it finds no episode logs


def test_success_on_the_last_step_is_not_a_timeout():
    venv = hylo_gym.sb3.make_vec_env(COUNTER, 2, seed=0, max_episode_steps=3)
    venv.reset()
    for _ in range(3):
        _, _, dones, infos = venv.step(np.array([[1.0], [0.0]]))
    assert dones.all()
    assert [info["TimeLimit.truncated"] for info in infos] == [False, True]
    assert [info["terminal_observation"][0] for info in infos] == pytest.approx([3, 0.01])


def test_options_choose_the_tasks_of_the_next_reset():
    venv, tasks = hylo_gym.sb3.make_vec_env(REACH, 2), [task_of(REACH, 5), task_of(REACH, 9)]
    venv.set_options([{"task": task} for task in tasks])
    venv.reset()
    assert list(venv.get_attr("tasks")[0]) == tasks
    assert not venv.has_attr("compute_reward")


def test_it_wraps_any_vector_env_and_nothing_else():
    venv = hylo_gym.sb3.VecEnv(gym.make_vec("CartPole-v1", 2, "sync"))
    assert PPO("MlpPolicy", venv, n_steps=64).learn(128).ep_info_buffer
    assert venv.get_attr("gravity") == [9.8, 9.8]
    with pytest.raises(ConfigError, match="make_vec"):
        hylo_gym.sb3.VecEnv(gym.make(REACH))


def test_sb3s_own_spawned_workers_find_the_id():
    theirs = make_vec_env(
        f"hylo_gym:{REACH}",
        2,
        seed=3,
        env_kwargs={"render_mode": None},
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "spawn"},
    )
    assert_same(theirs.reset(), hylo_gym.sb3.make_vec_env(REACH, 2, seed=3).reset())
    theirs.close()


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_set_attr_reaches_the_envs_inside_gymnasiums_vector_envs(mode):
    venv = hylo_gym.sb3.VecEnv(gym.make_vec(REACH, 2, mode, wrappers=[TaskSampler]))
    venv.set_attr("weights", [1, 0])
    assert np.array_equal(venv.vector_env.get_attr("weights"), [[1, 0], [1, 0]])
    venv.close()


def test_indices_choose_among_the_envs_of_a_sync_vector_env():
    venv = hylo_gym.sb3.VecEnv(gym.make_vec(REACH, 3, "sync", wrappers=[TaskSampler]))
    venv.env_method("set_weights", [1, 0], indices=0)
    venv.set_attr("weights", [0, 1], indices=[2])
    first, second, third = venv.get_attr("weights")
    assert (list(first), second, list(third)) == ([1, 0], None, [0, 1])


def test_make_vec_env_takes_the_sync_mode_and_a_numpy_seed():
    venv = hylo_gym.sb3.make_vec_env(REACH, 2, seed=np.int64(3), vectorization_mode="sync")
    assert_same(venv.reset(), hylo_gym.sb3.make_vec_env(REACH, 2, seed=3).reset())


@pytest.mark.parametrize(
    ("keywords", "advice"),
    [
        ({"wrappers": [gym.wrappers.vector.NormalizeObservation]}, 'autoreset_mode="NextStep"'),
        ({"wrappers": [gym.wrappers.vector.DictInfoToList]}, "Leave DictInfoToList out"),
        ({"wrappers": TaskSampler}, "must be a list"),
        ({"wrapper_class": TaskSampler}, "Pass wrappers="),
        ({"env_kwargs": {"obs_mode": "dict"}}, "keywords directly"),
        ({"num_envs": 2}, "Pass n_envs"),
    ],
)
def test_make_vec_env_says_what_to_pass_instead(keywords, advice):
    with pytest.raises(ConfigError, match=advice):
        hylo_gym.sb3.make_vec_env(REACH, **keywords)


def test_describe_sees_through_a_vec_env():
    venv = VecNormalize(hylo_gym.sb3.make_vec_env(REACH, 2))
    assert hylo_gym.describe(venv).spec.name == "mujoco.planar_reach"
