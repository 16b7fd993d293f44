"""An episode is a pure function of its TaskInstance and actions, on every path."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import hylo_gym
from hylo_gym.registry.entries import gym_spec
from tests.rollouts import BUILTIN_IDS, assert_same, flat, play, random_actions, task_of
from tests.toys import COUNTER, ROCKET

pytestmark = pytest.mark.parametrize("id_", [*BUILTIN_IDS, COUNTER, ROCKET])


def actions_for(id_, *shape, seed=0):
    actions = random_actions(id_, *shape, seed=seed)
    if id_ == ROCKET:
        actions[..., 1] = actions[..., 1] > 0.9  # diverges now and then
    return actions


def reference(id_, task, actions):
    with hylo_gym.make_native(id_) as env:
        return flat(env.reset(task)), play(env, actions)


def state_of(result):
    return np.concatenate(list(result["observation"]["state"].values()))


def test_a_used_env_equals_a_new_one(id_):
    task, actions = task_of(id_), actions_for(id_, 60)
    with hylo_gym.make_native(id_) as env:
        for seed in (1, 2):
            env.reset(task_of(id_, seed))
            play(env, actions_for(id_, 40, seed=seed))
        assert_same((flat(env.reset(task)), play(env, actions)), reference(id_, task, actions))


@pytest.mark.parametrize(("size", "slot", "threads"), [(5, 0, 1), (5, 3, 2), (259, 258, 2)])
def test_any_slot_of_a_used_batch_equals_a_single_env(id_, size, slot, threads):
    task, actions = task_of(id_), actions_for(id_, 25, size)
    first, expected = reference(id_, task, actions[:, slot])
    keywords = {} if id_ == COUNTER else {"threads": threads}
    with closing(hylo_gym.make_native(id_, size, **keywords)) as batch:
        batch.reset_batch([task_of(id_, 100)] * size)
        batch.step_batch(actions[0])
        assert_same(batch.reset_batch([task], [slot]).state.flat[0], first)
        for action, wanted in zip(actions, expected, strict=False):
            batch.step_batch(-action, [(slot + 1) % size])  # while our slot holds still
            rows = batch.step_batch(action)
            assert_same(rows.observation.state.flat[slot], state_of(wanted))
            for field in ("reward", "terminated", "truncated", "success"):
                assert getattr(rows, field)[slot] == wanted[field]
            assert {key: column[slot] for key, column in rows.info.items()} == wanted["info"]


def test_a_gymnasium_env_equals_a_native_one(id_):
    actions = actions_for(id_, 400)
    first, expected = reference(id_, task_of(id_, 7), actions)
    with gym.make(gym_spec(id_)) as env:
        assert_same(env.reset(seed=7)[0], first.astype(np.float32))
        for action, wanted in zip(actions, expected, strict=False):
            observation, *ending, info = env.step(action)
            assert_same(observation, state_of(wanted).astype(np.float32))
            assert ending == [wanted["reward"], wanted["terminated"], wanted["truncated"]]
            assert info == wanted["info"] | dict.fromkeys(
                ("success", "is_success"), wanted["success"]
            )


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("obs_mode", ["state", "dict"])
def test_our_vector_env_equals_sync_vector_env(id_, mode, obs_mode):
    spec, keywords = gym_spec(id_), {"max_episode_steps": 9, "obs_mode": obs_mode}
    ours = gym.make_vec(spec, 3, autoreset_mode=mode, **keywords)
    sync = gym.make_vec(spec, 3, "sync", {"autoreset_mode": mode}, **keywords)
    assert ours.metadata["autoreset_mode"] is mode
    assert_same(ours.reset(seed=5), sync.reset(seed=5))
    for step, actions in enumerate(actions_for(id_, 40, 3)):
        result = ours.step(actions)
        assert_same(result, sync.step(actions))
        mask = (result[2] | result[3]) & (mode is AutoresetMode.DISABLED)
        mask[0] |= step == 3  # so that the slots end at different steps
        if mask.any():
            assert_same(*(envs.reset(options={"reset_mask": mask}) for envs in (ours, sync)))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_our_vec_env_equals_dummy_vec_env(id_, mode):
    spec = gym_spec(id_)
    ours = hylo_gym.sb3.make_vec_env(id_, 3, seed=5, max_episode_steps=9, autoreset_mode=mode)
    dummy = DummyVecEnv([lambda: Monitor(gym.make(spec, max_episode_steps=9))] * 3)
    dummy.seed(5)
    assert_same(ours.reset(), dummy.reset())
    for actions in actions_for(id_, 30, 3):
        results = ours.step(actions), dummy.step(actions)
        for info in (*results[0][3], *results[1][3]):
            info.get("episode", {}).pop("t", None)  # wall-clock time
        assert_same(*results)
        assert_same(ours.reset_infos, dummy.reset_infos)
