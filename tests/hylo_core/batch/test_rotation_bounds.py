"""A rotation beyond an action's bounds keeps its meaning."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hylo_gym
from hylo_core.formats import rotations
from hylo_gym.wrappers import AdaptActions

ARM = "hylo/ArmReach-v0"


def check_of(mode, form=None):
    return hylo_gym.make_native(ARM, 100, control_mode=mode, rotation_repr=form).check_actions


@pytest.mark.parametrize("form", ["axis_angle", "quat_xyzw", "rot6d"])
def test_an_orientation_is_the_same_within_bounds(form):
    size = {"axis_angle": 3, "quat_xyzw": 4, "rot6d": 6}[form]
    actions = np.random.default_rng(0).normal(0, 4, (100, 4 + size))
    fitted = check_of("eef_abs_pose", form)(actions)[:, 3:-1]
    assert np.abs(fitted).max() <= (np.pi if size == 3 else 1)
    asked, given = rotations.decode(actions[:, 3:-1], form), rotations.decode(fitted, form)
    assert (asked * given.inv()).magnitude().max() < 1e-9


def test_a_turn_keeps_its_axis():
    actions = np.random.default_rng(0).normal(0, 2, (100, 7))
    asked, fitted = actions[:, 3:6], check_of("eef_delta_pose")(actions)[:, 3:6]
    np.testing.assert_allclose(fitted * np.abs(asked).max(axis=1, keepdims=True).clip(1), asked)


@pytest.mark.parametrize("mode", ["eef_abs_pose", "eef_delta_pose"])
def test_the_hand_turns_past_pi(mode):
    absolute = hylo_gym.make_native(ARM, control_mode="eef_abs_pose").spec().action
    env = gym.make(ARM, control_mode=mode, obs_mode="dict")
    env = env if mode == "eef_abs_pose" else AdaptActions(env, absolute)
    position, turn = env.reset(seed=0)[0]["eef_pos"], [np.pi + 0.3, 0, 0]
    for _ in range(30):
        state = env.step(np.r_[position, turn, 1])[0]
    miss = Rotation.from_quat(state["eef_quat"]) * Rotation.from_rotvec(turn).inv()
    assert miss.magnitude() < np.radians(0.5)
