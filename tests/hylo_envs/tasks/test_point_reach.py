import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import hylo_gym
from hylo_core import TaskError
from tests import rollouts
from tests.rollouts import assert_same, flat, play, random_actions, task_of

POINT, FIXED, PUSH, REMEMBERED, LANDMARK = IDS = [
    f"hylo/PointReach{kind}-v0" for kind in ("", "Fixed", "Push", "Remembered", "Landmark")
]


def held_out(id_, policy, **changes):
    return rollouts.held_out(id_, policy, task=task_of(id_, **changes).spec)


def idle(observations, *_):
    return np.zeros((len(observations), 2))


@pytest.mark.parametrize("id_", [POINT, PUSH])
def test_the_point_moves_and_is_paid_as_specified(id_):
    env = hylo_gym.make_native(id_, terminate_on_success=False)
    pos, vel, goal, _ = env.reset(task_of(id_)).state.values()
    actions = random_actions(id_, 120).astype(float)
    actions[:, 0] = 1  # into the wall
    for step, (action, result) in enumerate(zip(actions, play(env, actions), strict=True), 1):
        vel = (vel + 0.5 * action) / 2 + np.multiply((0.6, -0.6), id_ == PUSH and step == 15)
        pos = (pos + vel / 20).clip(-1, 1)
        state = result["observation"]["state"]
        assert [*state["pos"], *state["vel"]] == pytest.approx([*pos, *vel])
        assert result["reward"] == pytest.approx(-np.linalg.norm(goal - pos))
    assert pos[0] == 1


def test_starts_and_random_goals_fill_the_inner_square_and_never_meet():
    state, _ = gym.make_vec(POINT, 4000, obs_mode="dict").reset(seed=0)
    for points in (state["pos"], state["goal"]):
        assert [*points.min(0), *-points.max(0)] == pytest.approx([-0.8] * 4, abs=0.005)
    assert 0.05 <= np.linalg.norm(state["goal"] - state["pos"], axis=1).min() < 0.055


@pytest.mark.parametrize("id_", IDS)
def test_the_expert_solves_every_held_out_seed(id_):
    assert held_out(id_, hylo_gym.expert(id_)).success.all()


def test_the_expert_finds_a_landmark_that_its_task_does_not_name():
    params = {"goal": "random", "sense_radius": 0.25}
    assert held_out(LANDMARK, hylo_gym.expert(LANDMARK), params=params).success.all()


@pytest.mark.parametrize("params", [{"goal_visible_steps": 3}, {"sense_radius": 0.25}])
def test_the_expert_notices_a_new_episode_without_being_told(params):
    expert = hylo_gym.expert(LANDMARK)
    results = held_out(LANDMARK, lambda observations, *_: expert(observations), params=params)
    assert results.success.all()


@pytest.mark.parametrize("id_", [POINT, FIXED, REMEMBERED, LANDMARK])
def test_idling_solves_nothing(id_):
    assert not held_out(id_, idle).success.any()


def test_the_push_carries_an_idle_point_into_a_goal_only_now_and_then():
    results = held_out(PUSH, idle)
    assert 0 < results.success.sum() < 10
    assert results.lengths.min() >= 15


def test_the_remembered_goal_is_in_the_first_three_observations():
    env = gym.make(REMEMBERED)
    shown = np.array([env.reset(seed=0)[0], *(env.step([0, 0])[0] for _ in range(5))])[:, 4:]
    goal = env.unwrapped.native.privileged_state()["goal"]
    assert shown == pytest.approx(np.array([[*goal, 1]] * 3 + [[0, 0, 0]] * 3))


def test_the_landmark_shows_only_within_the_sense_radius():
    state, _ = gym.make_vec(LANDMARK, 1000, obs_mode="dict").reset(seed=0)
    near = np.linalg.norm(state["pos"] - (-0.6, 0.4), axis=1, keepdims=True) < 0.25
    assert 20 < near.sum() < 200
    assert (state["goal_visible"] == near).all()
    assert state["goal"] == pytest.approx(near * (-0.6, 0.4))


def test_a_hidden_goal_changes_no_byte_of_an_observation_an_info_or_a_frame():
    def seen(goal):
        env = hylo_gym.make_native(POINT)
        first = env.reset(task_of(POINT, params={"goal": goal, "goal_visible_steps": 0}))
        steps = [(row["observation"], row["info"]) for row in play(env, random_actions(POINT, 9))]
        return flat(first), first.extra, steps, frames(goal, goal_visible_steps=0)[0]

    assert_same(seen([0.9, 0.9]), seen([-0.9, -0.95]))


def frames(goal, width=110, height=110, slots=(0, 1, 2), **params):
    batch = hylo_gym.make_native(POINT, 3)
    tasks = [task_of(POINT, seed, params={"goal": goal, **params}) for seed in range(3)]
    points = batch.reset_batch(tasks).state["pos"]
    return batch.simulator.task.render("top", width, height, np.array(slots)), points


@pytest.mark.parametrize(("width", "height"), [(110, 110), (200, 110), (110, 150)])
def test_frames_are_upright_and_undistorted(width, height):
    images, points = frames([0.9, 0.5], width, height)
    assert (images.shape, images.dtype) == ((3, height, width, 3), np.uint8)
    for image, point in zip(images.astype(int), points, strict=True):
        redness = image[..., 0] - image[..., 2]
        for pixels, where in ((redness > 100, (0.9, 0.5)), (redness < -100, point)):
            row, column = np.argwhere(pixels).mean(axis=0) + 0.5
            found = (column - width / 2) / 50, (height / 2 - row) / 50
            assert found == pytest.approx(where, abs=0.02)


@pytest.mark.parametrize("side", [1, 3, 64])
def test_a_frame_does_not_depend_on_which_slots_are_drawn(side):
    assert_same(frames([1, -1], side, side, [2])[0][0], frames([1, -1], side, side)[0][2])


@pytest.mark.parametrize(
    "params",
    [{"goal": [2, 0]}, {"goal": "left"}, {"sense_radius": 0}, {"push": {"step": 3}}],
)
def test_params_that_make_no_sense_are_refused_by_name(params):
    with pytest.raises(TaskError, match=next(iter(params))):
        hylo_gym.make_native(POINT).reset(task_of(POINT, params=params))


def test_it_runs_without_importing_mujoco():
    script = f"""
import sys, gymnasium, hylo_gym
env = gymnasium.make("{POINT}")
env.step(hylo_gym.expert("{POINT}")(env.reset()[0]))
assert "mujoco" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)
