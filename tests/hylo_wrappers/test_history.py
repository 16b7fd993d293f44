from functools import partial

import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, unwrap_vec_normalize

import hylo_gym
from hylo_core import ConfigError, TaskArray
from hylo_gym.sb3 import make_vec_env
from hylo_gym.wrappers import History
from tests.rollouts import assert_same, random_actions

POINT, THREE = "hylo/PointReach-v0", partial(History, steps=3)


@pytest.mark.parametrize("mode", ["SameStep", "NextStep", "Disabled"])
@pytest.mark.parametrize("keywords", [{}, {"cameras": {"top": (6, 8)}}])
def test_it_gives_what_vec_frame_stack_gives(mode, keywords):
    make = partial(make_vec_env, POINT, 4, seed=0, max_episode_steps=4, **keywords)
    ours, theirs = make(wrappers=[THREE], autoreset_mode=mode), VecFrameStack(make(), 3)
    assert ours.observation_space == theirs.observation_space
    assert_same(ours.reset(), theirs.reset())
    for actions in random_actions(POINT, 10, 4):
        results = [venv.step(actions) for venv in (ours, theirs)]
        assert_same(*([r[0], [i.get("terminal_observation") for i in r[3]]] for r in results))


def outcomes(policy, **arguments):
    report = hylo_gym.evaluate(POINT, policy, 4, max_episode_steps=6, num_envs=2, **arguments)
    return [each.total_reward for each in report.episodes]


def by_hand(model, stack):
    """Play the same episodes under Stable-Baselines3's own wrappers."""
    venv, returns = make_vec_env(POINT, 4, max_episode_steps=6), np.zeros(4)
    spec = hylo_gym.tasks(POINT)[1]
    venv.set_options([{"task": task} for task in TaskArray.from_split(spec, "heldout", 4)])
    venv = stack(venv)
    normaliser = unwrap_vec_normalize(venv)
    normaliser.obs_rms, normaliser.training = model.get_vec_normalize_env().obs_rms, False
    observations = venv.reset()
    for _ in range(6):
        observations, *_ = venv.step(model.predict(observations, deterministic=True)[0])
        returns += normaliser.get_original_reward()
    return pytest.approx(returns, abs=1e-5)


def outside(venv):
    return VecNormalize(VecFrameStack(venv, 3))


def inside(venv):
    return VecFrameStack(VecNormalize(venv), 3)


def trained(stack):
    settings = {"n_steps": 16, "learning_rate": 0.03, "seed": 0}
    return PPO("MlpPolicy", stack(make_vec_env(POINT, 4)), **settings).learn(64)


@pytest.mark.parametrize("stack", [outside, inside])
def test_a_model_with_its_env_is_evaluated_under_the_same_stack(stack):
    model = trained(stack)
    assert outcomes(model) == by_hand(model, stack)


def test_a_saved_one_says_which_wrapper_it_needs():
    model = trained(outside)
    model.save("model.zip")
    model.get_env().save("vecnormalize.pkl")
    with pytest.raises(ConfigError, match="--history 3"):
        outcomes("model.zip")
    assert outcomes("model.zip", wrappers=[THREE]) == by_hand(model, outside)
