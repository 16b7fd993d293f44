import contextlib

import gymnasium as gym
import numpy as np
import pytest

import hylo_gym
from benchmarks.in_runtime import Direct
from hylo_gym.registry.entries import gym_spec
from hylo_gym.wrappers import LeRobotObservation
from tests.hylo_envs.upstream import checks
from tests.hylo_envs.upstream.checks import episode, step
from tests.rollouts import UPSTREAM_IDS, assert_same, play

pytestmark = pytest.mark.upstream
SUITES = {"fetch.pick_and_place": 9, "metaworld.pick_place": 3}  # the index of the fingers' gap


@pytest.mark.parametrize("name", SUITES)
def test_it_conforms(name):
    tested = ("cheap_spec", "same_start", "used_against_new", "action_labels", "observations")
    checks.assert_conforms(name, hylo_gym.tasks(name), tested=tested)


@pytest.mark.parametrize(
    ("name", "env_id"), [("fetch.reach", "FetchReach-v4"), ("metaworld.reach", "reach-v3")]
)
def test_a_script_succeeds_on_upstreams_own_step_with_its_bytes(name, env_id):
    def reach(state):
        while True:
            goal = state.get("desired_goal", state["observation"][-3:])
            state = yield np.float32([*(20 * (goal - state["observation"][:3])).clip(-1, 1), 0])

    with hylo_gym.make_native(name) as env:
        (task,) = env.batch.simulator.listed_tasks()
        env.reset(episode(task, 1))
        play(env, checks.wiggles(env, 10))
        actions, results = checks.run_policy(env, env.reset(episode(task, 57)), reach)
        checks.assert_idling_is_truncated(env, episode(task, 57, max_steps=task.max_steps + 5))
    assert (results[-1].success, results[-1].terminated) == (True, True)
    with contextlib.closing(Direct(name.partition(".")[0], "gymnasium")) as direct:
        direct("make", env_id=env_id)
        direct("start", seed=57)
        theirs = direct("play", actions=actions)
    for ours, (seen, reward, _, _, info) in zip(results, theirs, strict=True):
        assert_same(
            ours.observation.state, seen if isinstance(seen, dict) else {"observation": seen}
        )
        assert (ours.reward, ours.success) == (reward, info.get("success", info.get("is_success")))


@pytest.mark.parametrize("name", SUITES)
def test_the_labels_are_honest(name):
    with hylo_gym.make_native(name) as env:
        task, semantics = (
            episode(env.batch.simulator.listed_tasks()[0]),
            env.spec().action.semantics,
        )

        def after(action):
            env.reset(task)
            return step(env, action, 10).observation.state["observation"]

        moved = np.array([after(0.3 * row) - after(-0.3 * row) for row in np.eye(4)])
    shares = moved[:3, :3] / (6 * semantics.max_step[0])
    assert np.diag(shares).min() > 0.4
    assert np.abs(shares - np.diag(np.diag(shares))).max() < 0.15
    assert (moved[3, SUITES[name]] > 0) == ("open_positive" in semantics.gripper)


@pytest.mark.parametrize("id_", [id_ for id_ in UPSTREAM_IDS if "Fetch" in id_ or "Meta" in id_])
def test_every_id_steps(id_):
    with gym.make(id_) as env:
        env.reset(seed=0)
        assert env.step(np.zeros(4))[0] in env.observation_space
        assert env.spec.max_episode_steps == env.unwrapped.task.spec.max_steps


@pytest.mark.parametrize(
    ("name", "size"), [("fetch.pick_and_place", 5), ("metaworld.pick_place", 4)]
)
def test_each_slot_renders_itself_and_lerobot_gets_the_robots_own_state(name, size):
    with contextlib.closing(gym.make_vec(gym_spec(name), 2, render_mode="rgb_array")) as bare:
        envs = LeRobotObservation(bare)
        envs.reset(seed=0)
        frames = np.array(envs.render())
        for _ in range(10):
            seen = envs.step(np.float32([[0, 0, 0, 0], [0, 1, 1, 1]]))[0]
        changes = (np.array(envs.render()) != frames).mean(axis=(1, 2, 3))
    assert frames.std(axis=(1, 2, 3)).min() > 10
    assert changes[1] > changes[0]
    assert seen["agent_pos"].shape == (2, size)
    assert (seen["agent_pos"][1] - seen["agent_pos"][0])[1:3].min() > 0.03
