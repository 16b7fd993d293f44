"""Isaac Lab, on a stand-in cart-pole, and mjlab on its own tasks."""

import contextlib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

import hylo_gym
from benchmarks.in_runtime import Direct
from hylo_core import CapabilityError, ConfigError, TaskArray
from tests.hylo_envs.upstream import checks
from tests.rollouts import assert_same

pytestmark = pytest.mark.upstream
CARTPOLE, ISAAC = "hylo/IsaacLab-Cartpole-v0", {"ground": False, "device": "cpu"}


def same_step(id_, slots, **keywords):
    return contextlib.closing(gym.make_vec(id_, slots, autoreset_mode="SameStep", **keywords))


@pytest.mark.parametrize(
    ("name", "keywords"), [("isaaclab.cartpole", ISAAC), ("mjlab.cartpole_balance", {})]
)
def test_it_conforms(name, keywords):
    tested = ("cheap_spec", "horizon", "action_labels", "observations", "close", "batch_size")
    checks.assert_conforms(name, hylo_gym.tasks(name), tested=tested, **keywords)


@pytest.mark.parametrize(
    ("id_", "env_id", "group", "size", "keywords"),
    [
        (CARTPOLE, "Isaac-Cartpole", "policy", 1, ISAAC),
        ("hylo/Mjlab-LiftCube-v0", "Mjlab-Lift-Cube-Yam", "actor", 7, {"device": "cpu"}),
    ],
)
def test_a_rollout_with_its_endings_equals_upstreams(id_, env_id, group, size, keywords):
    rng = np.random.default_rng(0)
    actions = np.float32(rng.uniform(-1, 1, (70, 4, size)) + rng.uniform(-2, 2, (4, size)))
    is_isaac = group == "policy"
    if not is_isaac:
        actions[:, :2, 1:4] += (12, -4, -2)  # into the ground
    with contextlib.closing(Direct("isaaclab" if is_isaac else "mjlab", "managed")) as direct:
        direct("make", env_id=env_id, size=4, seed=3, auto_reset=False)
        first, theirs = direct("start", seed=3), direct("play", actions=actions)
    reasons = []
    with same_step(id_, 4, **keywords) as envs:
        assert envs.spec.max_episode_steps == envs.description.tasks[0].max_steps
        assert_same(envs.reset(seed=3)[0], first[group])
        for action, (groups, reward, ended, final) in zip(actions, theirs, strict=True):
            observations, rewards, terminated, _, info = envs.step(action)
            assert_same((np.float32(rewards), terminated), (reward, ended))
            rows = slice(None) if is_isaac else ~ended  # where theirs has begun the next episode
            assert_same(observations[rows], groups[group][rows])
            for slot in np.flatnonzero(ended):
                assert_same(info["final_obs"][slot], final[group][slot])
                reasons.append(info["final_info"]["fail_reason"][slot])
        if not is_isaac:
            critic = np.hstack(list(envs.native.privileged_state().values()))
            assert_same(np.float32(critic[rows]), groups["critic"][rows])
    assert set(reasons) == {"cart_out_of_bounds" if is_isaac else "ee_ground_collision"}


def test_success_terms_the_critic_and_partial_resets():
    factory = f"{Path(__file__).with_name('goal_cartpole.py')}:GoalCartpole"
    with contextlib.closing(hylo_gym.make_native(factory, 3, runtime="isaaclab", **ISAAC)) as batch:
        tasks = TaskArray.from_split(batch.simulator.listed_tasks()[0], "train", 3)
        batch.reset_batch(tasks)
        for _ in range(60):
            result = batch.step_batch(np.array([[1.0], [-1.0], [0.0]]))
        assert result.success.tolist() == [True, False, False]
        assert result.terminated.tolist() == [True, True, False]
        assert result.info["fail_reason"].tolist() == ["", "cart_out_of_bounds", ""]
        carts = result.observation.state["joint_pos_rel"][:, 0]
        assert (carts[0] > 1.5, carts[1] < -3) == (True, True)  # as they ended
        assert_same(batch.privileged_state()["critic_joint_pos_rel"][:, 0], carts)
        assert abs(batch.reset_batch(tasks[:1], [1]).state["joint_pos_rel"][0, 0]) <= 1
        assert batch.observe().state["joint_pos_rel"][2, 0] == carts[2]
        batch.step_batch(np.zeros((3, 1)), [1])
        with pytest.raises(CapabilityError, match="left out of a step"):
            batch.step_batch(np.zeros((3, 1)))


def test_every_group_is_kept_and_histories_hold_each_episodes_own_last_steps():
    factory = f"{Path(__file__).with_name('goal_cartpole.py')}:RememberingCartpole"
    keywords = {"runtime": "isaaclab", "groups": ["policy", "teacher"], **ISAAC}
    with contextlib.closing(hylo_gym.make_native(factory, 3, **keywords)) as batch:
        tasks = TaskArray.from_split(batch.simulator.listed_tasks()[0], "train", 3)
        pasts = [[now] * 3 for now in batch.reset_batch(tasks).state["teacher_joint_pos_rel"]]
        endings = 0
        for step in range(70):
            result = batch.step_batch(np.array([[1.0], [0.1], [-0.1]]))
            state, late = result.observation.state, batch.privileged_state()["late_joint_pos_rel"]
            for slot, past in enumerate(pasts):
                past.append(state["teacher_joint_pos_rel"][slot])
                assert_same(state["joint_pos_rel"][slot], np.concatenate(past[-3:]))
                assert_same(late[slot], past[-3])
            endings += result.terminated.sum()
            if len(slots := np.flatnonzero(result.terminated | [False, step % 7 == 3, False])):
                firsts = batch.reset_batch(tasks[slots], slots).state["teacher_joint_pos_rel"]
                for slot, now in zip(slots, firsts, strict=True):
                    pasts[slot] = [now] * 3
        assert endings


def test_any_task_by_its_own_id_and_a_longer_horizon():
    with pytest.raises(ConfigError, match="Did you mean 'Mjlab-Cartpole-Swingup'"):
        hylo_gym.make_native("mjlab.any", env_id="Mjlab-Cartpole-SwingUp")
    described = hylo_gym.describe("mjlab.any", env_id="Mjlab-Cartpole-Swingup", obs_mode="dict")
    assert described.action_labels == ("effort/slider",)
    with gym.make(CARTPOLE, max_episode_steps=310, **ISAAC) as env:
        observation, _ = env.reset(seed=0)
        endings = []
        for _ in range(310):
            observation, _, *ending, _ = env.step(-observation[:1] - observation[2:3] / 4)
            endings.append(ending)
    assert endings == [[False, False]] * 309 + [[False, True]]


def test_ppo_learns_the_cartpole():
    torch.set_num_threads(1)
    with contextlib.closing(hylo_gym.sb3.make_vec_env(CARTPOLE, 64, seed=0, **ISAAC)) as venv:
        model = PPO("MlpPolicy", venv, n_steps=16, batch_size=256, learning_rate=2e-3, seed=0)

        def mean_return(policy):
            observations, returns, running = venv.reset(), np.zeros(64), np.ones(64, bool)
            while running.any():
                observations, rewards, ended, _ = venv.step(policy(observations))
                returns, running = returns + running * rewards, running & ~ended
            return returns.mean()

        rng = np.random.default_rng(0)
        random = mean_return(lambda _: rng.uniform(-1, 1, (64, 1)))
        model.learn(80_000)
        learnt = mean_return(
            lambda observations: model.predict(observations, deterministic=True)[0]
        )
    print(f"Returns: {random:.2f} at random, {learnt:.2f} learnt")
    assert learnt > 3 > 0 > random  # of at most 5
