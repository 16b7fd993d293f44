import gymnasium as gym
import mujoco
import numpy as np
import pytest

import hylo_gym
from hylo_envs.tasks.planar.planar_reach import PlanarReach
from tests.rollouts import REACH, assert_same, held_out, play, random_actions, task_of


def test_the_physics_equals_a_plain_mj_step_loop():
    env, actions = hylo_gym.make_native(REACH), random_actions(REACH, 150).astype(float)
    model = mujoco.MjModel.from_xml_path(str(PlanarReach.mjcf))
    data = mujoco.MjData(model)
    data.qpos = env.reset(task_of(REACH)).state["joint_pos"]
    results = play(env, actions)
    assert len(results) == 150
    for action, result in zip(actions, results, strict=True):
        data.ctrl = data.qpos + 0.1 * action
        mujoco.mj_step(model, data, nstep=2)
        assert_same(result["observation"]["state"]["joint_pos"], data.qpos)
        assert_same(result["observation"]["state"]["joint_vel"], data.qvel)
        assert result["observation"]["time"] == pytest.approx(data.time)


def test_an_observation_its_reward_and_its_success_describe_one_instant():
    env = hylo_gym.make_native(REACH, terminate_on_success=False)
    expert, state = hylo_gym.expert(REACH), env.reset(task_of(REACH)).state
    was_solved, ever_solved = False, False
    for step in range(150):
        distance_before = state["target_distance"][0]
        result = play(env, [expert(state) if step < 100 else [1.0, -1.0]])[0]
        state = result["observation"]["state"]
        shoulder, elbow = state["joint_pos"]
        tip = 0.30 * np.exp(1j * shoulder) + 0.25 * np.exp(1j * (shoulder + elbow))
        offset = state["target_pos"] - [tip.real, tip.imag]
        distance = np.linalg.norm(offset)
        assert state["eef_pos"] == pytest.approx([tip.real, tip.imag], abs=1e-14)
        assert state["target_direction"] * distance == pytest.approx(offset, abs=1e-14)
        assert result["info"]["distance"] == pytest.approx(distance, abs=1e-14)
        assert result["success"] == (distance < 0.02)
        bonus = result["success"] - was_solved
        assert result["reward"] == pytest.approx(10 * (distance_before - distance) - 0.01 + bonus)
        was_solved, ever_solved = result["success"], ever_solved or result["success"]
    assert ever_solved


def test_random_targets_fill_the_ring():
    state, _ = gym.make_vec(REACH, 2000, obs_mode="dict").reset(seed=0)
    radius, bearing = np.hypot(*state["target_pos"].T), np.arctan2(*state["target_pos"].T)
    assert (radius.min(), radius.max()) == pytest.approx((0.15, 0.5), abs=0.002)
    assert np.histogram(bearing, 8)[0].min() > 200


@pytest.mark.parametrize("id_", [REACH, "hylo/PlanarReachFixed-v0"])
def test_the_expert_solves_every_held_out_seed_and_idling_solves_none(id_):
    expert, idle = held_out(id_, "expert"), held_out(id_, "idle")
    assert expert.success.all()
    assert not idle.success.any()
    assert (idle.lengths == 150).all()


def test_dawdling_beside_the_goal_pays_less_than_finishing():
    def total(pause):
        env, expert = gym.make(REACH), hylo_gym.expert(REACH)
        (observation, info), earned = env.reset(seed=3), 0.0
        while not info["success"]:
            waits = info["distance"] < 0.08 and (pause := pause - 1) >= 0
            action = -observation[2:4] if waits else expert(observation)
            observation, reward, _, _, info = env.step(action)
            earned += reward
        return earned

    assert total(pause=60) < total(pause=0) - 0.3
