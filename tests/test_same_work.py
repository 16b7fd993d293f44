"""The two sides of each same-work benchmark do the same work."""

import copy

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from scipy.stats import ks_2samp

import hylo_gym
from benchmarks.same_work import COPIES, USUAL, register
from hylo_core import Action
from tests.rollouts import flat, random_actions, task_of
from tests.verdicts import assert_conforms


@pytest.fixture(autouse=True)
def _registered(_own_folder_and_registry):
    register()


def twins(ours, theirs, seed):
    """Return our native env and Gymnasium's, at the start that we drew."""
    env, peer = hylo_gym.make_native(ours), gym.make(theirs).unwrapped
    observation = flat(env.reset(task_of(ours, seed)))
    physics = env.batch.simulator.world
    peer.reset(seed=0)
    everything = mujoco.mjtState.mjSTATE_INTEGRATION
    mujoco.mj_setState(peer.model, peer.data, physics.batch.state[0], everything)
    mujoco.mj_forward(peer.model, peer.data)
    return env, observation, physics, peer


def up_to_date(peer):
    """Return Gymnasium's env with the poses and forces of its present state."""
    fresh = copy.copy(peer.data)
    mujoco.mj_forward(peer.model, fresh)
    mujoco.mj_rnePostConstraint(peer.model, fresh)
    twin = object.__new__(type(peer))
    vars(twin).update(vars(peer), data=fresh)
    return twin


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("theirs", "ours"), COPIES.items())
def test_our_copy_has_gymnasiums_states_and_formulas(theirs, ours, seed):
    env, _, physics, peer = twins(ours, theirs, seed)
    assert gym.spec(ours).max_episode_steps == gym.spec(theirs).max_episode_steps
    assert hylo_gym.describe(ours).action_space == peer.action_space
    for action in random_actions(ours, 1000, seed=seed).astype(float):
        before = up_to_date(peer).data.xpos[1, 0]
        result, terminated = env.step(Action(data=action)), peer.step(action)[2]
        assert np.array_equal(physics.qpos[0], peer.data.qpos)
        assert np.array_equal(physics.qvel[0], peer.data.qvel)
        now = up_to_date(peer)
        speed = [(now.data.xpos[1, 0] - before) / peer.dt] if theirs == "Ant-v5" else []
        assert flat(result.observation) == pytest.approx(now._get_obs(), abs=1e-9)
        assert result.reward == pytest.approx(now._get_rew(*speed, action)[0], abs=1e-9)
        assert (result.terminated, result.success) == (terminated, None)
        if result.terminated or result.truncated:
            break


@pytest.mark.parametrize(
    ("theirs", "ours"), [*COPIES.items(), *(pair[::-1] for pair in USUAL.items())]
)
def test_both_sides_draw_their_starts_alike(theirs, ours):
    peer = gym.make(theirs)
    drawn = np.array([peer.reset(seed=seed)[0] for seed in range(300)], np.float32)
    own = gym.make_vec(ours, 300).reset(seed=0)[0]
    columns = slice(27 if theirs == "Ant-v5" else None)  # its forces at a reset are left at zero
    assert (
        ks_2samp(own[:, columns].round(5), drawn[:, columns].round(5), method="asymp").pvalue.min()
        > 1e-4
    )


@pytest.mark.parametrize(("ours", "theirs"), USUAL.items())
def test_the_usual_way_plays_our_episode(ours, theirs):
    (env, observation, _, peer), expert = twins(ours, theirs, 1), hylo_gym.expert(ours)
    peer.potential, terminated = peer.measure()[1], False
    while not terminated:
        action = expert(observation).astype(float)
        result, (seen, reward, terminated, _, info) = (
            env.step(Action(data=action)),
            peer.step(action),
        )
        observation = flat(result.observation)
        assert np.r_[seen, reward] == pytest.approx(np.r_[observation, result.reward], abs=1e-6)
        assert info["is_success"] == result.success == terminated


@pytest.mark.parametrize("id_", COPIES.values())
def test_our_copy_conforms(id_):
    assert_conforms(id_, ("success", "privileged_state", "render"))  # as Gymnasium's, it has none
