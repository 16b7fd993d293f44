"""Each method of our VecEnv against Stable-Baselines3's DummyVecEnv over single envs."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import hylo_gym
from hylo_core import ConfigError
from tests.rollouts import assert_same, task_of

POINT, KEYWORDS = "hylo/PointReach-v0", {"render_mode": "rgb_array", "max_episode_steps": 4}
TASKS = [{"task": task_of(POINT, seed)} for seed in (7, 8, 9)]
ACTIONS = np.linspace(-1, 1, 6, dtype=np.float32).reshape(3, 2)


def steps(venv):
    results = [venv.step(ACTIONS) for _ in range(3)]
    lengths = [[info.get("episode", {}).get("l") for info in result[3]] for result in results]
    return [result[:3] for result in results], lengths


def reset_some(venv, indices):
    venv.step(ACTIONS)
    firsts = venv.env_method("reset", seed=9, indices=indices)
    return [(seen, info["instruction"]) for seen, info in firsts], steps(venv)


CALLS = {
    "seed": lambda venv: (venv.seed(3), venv.reset()),
    "step": lambda venv: (steps(venv), steps(venv)),
    "set_options": lambda venv: (venv.set_options(TASKS), venv.reset()),
    "get_images": lambda venv: list(venv.get_images()),
    "render": lambda venv: venv.render(),
    "metadata": lambda venv: (venv.metadata["render_fps"], list(venv.metadata["render_modes"])),
    "get_attr": lambda venv: venv.get_attr("render_mode", [2, 0]),
    "has_attr": lambda venv: [venv.has_attr(name) for name in ("render_mode", "nothing")],
    "env_is_wrapped": lambda venv: venv.env_is_wrapped(Monitor, 1),
    "render of some": lambda venv: venv.env_method("render", indices=[2, 0]),
    "get_wrapper_attr": lambda venv: venv.env_method("get_wrapper_attr", "render_mode", indices=1),
    "reset of all": lambda venv: reset_some(venv, None),
    "reset of one": lambda venv: reset_some(venv, 1),
    "reset of some": lambda venv: reset_some(venv, [2, 0]),
    "close": lambda venv: venv.close(),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_it_answers_as_dummy_vec_env_does(name, mode):
    ours = hylo_gym.sb3.make_vec_env(POINT, 3, vectorization_mode=mode, **KEYWORDS)
    theirs = DummyVecEnv([lambda: Monitor(gym.make(POINT, **KEYWORDS))] * 3)
    for venv in (ours, theirs):
        venv.seed(0)
        venv.reset()
    assert_same(CALLS[name](ours), CALLS[name](theirs))


def test_a_change_meant_for_some_slots_is_not_made_to_all():
    venv = hylo_gym.sb3.make_vec_env(POINT, 3, obs_mode="dict")
    with pytest.raises(ConfigError, match="acts on every slot"):
        venv.env_method("set_params", goal=[0.9, 0.9], indices=0)
    assert not np.isclose(venv.reset()["goal"], 0.9).all(axis=1).any()
