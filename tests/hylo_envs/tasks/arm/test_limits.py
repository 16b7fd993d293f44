"""The controllers stay calm at singularities and joint limits."""

import numpy as np
import pytest
from numpy.random import default_rng
from scipy.spatial.transform import Rotation

from tests.hylo_envs.tasks.arm.arms import CONTROLS, REACH, Rig, control_id, norm

OUTWARDS = np.array(
    [(1, 0, 0), (0, 0, 1), (1, 0, 1), (0, 1, 0.3), (1, -1, 0.3), (-1, 0, 1), (-1, 0.2, 0.5)]
)
TOP_SPEED = 2.61  # rad/s, of the real Panda's wrist


def towards(rig, where):
    actions = rig.hold()
    is_absolute = rig.space.semantics.control_mode == "eef_abs_pose"
    actions[:, :3] = where if is_absolute else (where - rig.state["eef_pos"]) / 0.04
    if is_absolute:
        actions[:, 3:6] = np.pi, 0, 0
    else:
        actions[:, :3] /= np.abs(actions[:, :3]).max(axis=1, keepdims=True).clip(1)
    return actions


@pytest.mark.parametrize("mode", ["eef_delta_pos", "eef_delta_pose", "eef_abs_pose"])
def test_a_hand_sent_out_of_reach_stops_calmly_and_comes_back(mode):
    rig = Rig(REACH, len(OUTWARDS), control_mode=mode)
    start, speeds = rig.state["eef_pos"], []
    for _ in range(200):
        assert not any(rig.step(towards(rig, start + 1.4 * OUTWARDS)).info["sim_error"])
        speeds.append(rig.state["joint_vel"])
    assert np.abs(speeds).max() < TOP_SPEED
    progress = ((rig.state["eef_pos"] - start) * OUTWARDS).sum(axis=1) / norm(OUTWARDS)
    assert progress.min() > 0.25
    # The last way leads over the base, where joint limits stop the arm before it is stretched.
    assert norm(rig.state["eef_pos"] - (0, 0, 0.333))[:-1].min() > 0.55  # from the shoulder
    assert np.abs(np.diff(speeds[-25:], axis=0)).max() < 0.05  # chatter would flip their signs
    for _ in range(150):
        rig.step(towards(rig, start))
    assert rig.state["eef_pos"] == pytest.approx(start, abs=2e-3)


@pytest.mark.parametrize("mode", ["joint_pos", "joint_delta", "joint_vel"])
def test_a_joint_rests_at_its_limit_and_leaves_it_at_once(mode):
    joints = np.array([0, 2, 4, 6, 3, 5] * 2)  # the shoulder would reach the table first
    signs, slots = np.array([1] * 6 + [-1] * 4 + [1, -1]), np.arange(12)
    rig = Rig(REACH, 12, control_mode=mode)
    limits = np.where(
        signs > 0,
        rig.task.station.mounts[0].geometry.high[joints],
        rig.task.station.mounts[0].geometry.low[joints],
    )
    actions = rig.hold()
    actions[slots, joints] = limits if mode == "joint_pos" else signs
    rig.step(actions, 80)
    room = (limits - rig.state["joint_pos"][slots, joints]) * signs
    assert ((room > 0) & (room < 0.02)).all()
    assert np.abs(rig.state["joint_vel"]).max() < 1e-3
    actions[slots, joints] -= 2 * signs
    rig.step(actions)
    assert (rig.state["joint_vel"][slots, joints] * signs < -0.3).all()


def test_a_wrist_turned_without_end_keeps_the_hand_in_place():
    rig = Rig(REACH, 2, control_mode="eef_delta_pose")
    start, actions, speeds = rig.state["eef_pos"], rig.hold(), []
    actions[:, 5] = 1, -1
    for _ in range(200):
        actions[:, :3] = ((start - rig.state["eef_pos"]) / 0.04).clip(-1, 1)
        speeds.append(rig.step(actions).observation.state["joint_vel"])
    assert np.abs(speeds).max() < TOP_SPEED
    assert np.abs(np.diff(speeds[-25:], axis=0)).max() < 0.05
    assert norm(rig.state["eef_pos"] - start).max() < 0.1


@pytest.mark.parametrize("control", CONTROLS, ids=control_id)
def test_extreme_actions_break_nothing(control):
    rig, random = Rig(REACH, 8, **control), np.random.default_rng(0)
    corners = np.array([rig.space.low, np.zeros(rig.space.shape), rig.space.high])
    for _ in range(8):
        picks = random.integers(3, size=(8, len(corners.T)))
        result = rig.step(np.take_along_axis(corners, picks, axis=0), 12)
        angles = rig.state["joint_pos"]
        assert not any(result.info["sim_error"])
        assert (
            (angles > rig.task.station.mounts[0].geometry.low - 0.1)
            & (angles < rig.task.station.mounts[0].geometry.high + 0.1)
        ).all()
        assert np.abs(rig.state["joint_vel"]).max() < 4 * TOP_SPEED  # it glances off the table


@pytest.mark.parametrize(("version", "trembles"), [("v0", True), ("v1", False)])
def test_a_pose_that_is_held_leaves_the_arm_calm_in_or_out_of_reach(version, trembles):
    rig, random = Rig(f"hylo/ArmReach-{version}", 128, control_mode="eef_abs_pose"), default_rng(5)
    places = random.uniform((0.2, -0.7, 0.25), (1.1, 0.7, 0.9), (128, 3))
    turns = Rotation.from_rotvec(random.normal(0, 0.5, (128, 3))) * Rotation.from_quat([1, 0, 0, 0])
    actions = np.c_[places, turns.as_rotvec(), np.ones(128)]
    rig.step(actions, 90)
    speeds = np.array([rig.step(actions).observation.state["joint_vel"] for _ in range(20)])
    goes_both_ways = (speeds.max(axis=0) > 0.02) & (speeds.min(axis=0) < -0.02)
    assert goes_both_ways.any() == trembles
