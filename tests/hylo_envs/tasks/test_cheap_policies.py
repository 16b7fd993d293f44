"""Success means that the task was done, so no policy that ignores the task may earn it."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import find_highest_version, parse_env_id

import hylo_gym
from hylo_gym.wrappers import GoalConditioned
from tests.rollouts import BUILTIN_IDS

LATEST = [
    id_
    for id_ in BUILTIN_IDS
    if parse_env_id(id_)[2] == find_highest_version(*parse_env_id(id_)[:2])
]


def fist(noise):
    """Closed, and aimed at the object. It never pulls, lifts or carries."""
    rng = np.random.default_rng(0)

    def act(state, *_):
        way = (state["eef_to_object"] / 0.04).clip(-1, 1)
        return np.c_[way + rng.normal(0, noise, way.shape), -np.ones(len(way))]

    return act


@pytest.mark.parametrize("id_", LATEST)
def test_standing_still_solves_nothing(id_):
    assert hylo_gym.evaluate(id_, "idle", 1000 if "Point" in id_ else 8).successes == 0


def test_a_push_alone_solved_the_released_task():
    assert hylo_gym.evaluate("hylo/PointReachPush-v0", "idle", 1000).successes > 0
    assert hylo_gym.evaluate("hylo/PointReachPush-v1", "idle", 20_000, num_envs=4096).successes == 0
    assert hylo_gym.evaluate("hylo/PointReachPush-v1", "expert", 1000).success_rate == 1


@pytest.mark.parametrize("name", ["OpenDrawer", "PickCube", "StackCube", "PegInsert"])
def test_a_trembling_fist_solves_nothing_that_needs_a_grasp(name):
    assert hylo_gym.evaluate(f"hylo/{name}-v1", fist(0.7), 24, obs_mode="dict").successes == 0


def test_the_fist_solved_the_released_drawer():
    assert hylo_gym.evaluate("hylo/OpenDrawer-v0", fist(0.7), 24, obs_mode="dict").successes > 6
    assert hylo_gym.evaluate("hylo/OpenDrawer-v1", "expert", 24).success_rate == 1


@pytest.mark.parametrize("name", ["ArmReach", "PushCube", "PickCube"])
def test_goal_conditioned_pays_exactly_for_success(name):
    id_, rng = f"hylo/{name}-v1", np.random.default_rng(0)
    plain, expert = gym.make_vec(id_, 8), hylo_gym.expert(id_)
    wrapped = GoalConditioned(gym.make_vec(id_, 8))
    (state, _), _, near, paid = plain.reset(seed=0), wrapped.reset(seed=0), 0, 0
    for _ in range(80):
        actions = expert(state) + rng.normal(0, 0.02, (8, 4))
        state, *_, info = plain.step(actions)
        goals, rewards, *_ = wrapped.step(actions)
        assert rewards.tolist() == info["success"].tolist()
        offsets = (goals["achieved_goal"] - goals["desired_goal"])[:, :3]
        near, paid = near + (np.linalg.norm(offsets, axis=1) < 0.02).sum(), paid + rewards.sum()
    assert near > paid > 0


def top_speeds_under_a_press(id_, slots=300):
    """Bring a fist down at full command, on or beside the cube. Return both speeds."""
    envs = gym.make_vec(id_, slots, obs_mode="dict")
    aim = np.random.default_rng(0).uniform(-0.025, 0.025, (slots, 2))
    state, speeds = envs.reset(seed=0)[0], []
    for step in range(30):
        across = ((state["eef_to_object"][:, :2] + aim) / 0.04).clip(-1, 1)
        state = envs.step(np.c_[across, np.full(slots, -(step > 10)), -np.ones(slots)])[0]
        speeds.append([np.linalg.norm(state[key], axis=1) for key in ("object_vel", "eef_vel")])
    return np.max(speeds, axis=(0, 2))


@pytest.mark.parametrize(("version", "shoots"), [("v0", True), ("v1", False)])
def test_a_pressed_cube_is_no_faster_than_a_blow_could_make_it(version, shoots):
    cube, hand = top_speeds_under_a_press(f"hylo/PickCube-{version}")
    assert (cube > 2 * hand) == shoots  # an elastic hit on something light doubles the speed
