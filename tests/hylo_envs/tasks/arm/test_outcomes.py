"""Success is strict, failures have reasons, and objects behave."""

import mujoco
import numpy as np
import pytest

from tests.hylo_envs.tasks.arm.arms import (
    DRAWER,
    OBJECT_IDS,
    PEG,
    PICK,
    PUSH,
    REACH,
    STACK,
    Rig,
    norm,
)

LOOSE = {PUSH: "cube", PICK: "cube", STACK: "cube", PEG: "peg"}
ON_ITS_SIDE = (0.5**0.5, 0.5**0.5, 0, 0)


def successes(rig, steps, gripper=1.0):
    return np.array([rig.step(rig.hold(gripper)).success for _ in range(steps)])


def test_a_hand_that_sweeps_through_the_target_has_not_reached_it():
    rig, passes = Rig(REACH, 4), 0
    for _ in range(30):
        way = rig.state["eef_to_target"]
        was_near = norm(way) < 0.02
        result = rig.step(np.column_stack([0.6 * way / norm(way)[:, None], np.ones(4)]))
        arrives = (result.info["distance"] < 0.02) & ~was_near
        assert not result.success[arrives].any()
        passes += arrives.sum()
    assert passes >= 4


def test_a_thrown_cube_does_not_count_even_at_the_top_of_its_flight():
    rig = Rig(PICK)
    rig.step([0, 1, 1, 1], 20)  # out of the way
    rig.move("cube", rig.state["target_pos"] - (0, 0, 0.03), velocity=(0, 0, 9.81 * 0.08))
    result = rig.step(rig.hold(), 2)
    assert result.info["distance"] < 0.01
    assert norm(rig.state["object_vel"]) < 0.05
    assert not result.success


def test_a_cube_that_slides_over_the_spot_counts_only_if_it_stops_there():
    rig = Rig(PUSH, 2)
    rig.move("cube", rig.state["target_pos"] - (0.015, 0, 0), velocity=[(0.9, 0, 0), (0.3, 0, 0)])
    result = rig.step(rig.hold())
    assert (result.info["distance"] < 0.025).all()
    assert not result.success.any()
    assert successes(rig, 10).any(axis=0).tolist() == [False, True]


@pytest.mark.parametrize("id_", [STACK, PEG])
def test_a_placed_object_counts_only_once_it_is_let_go(id_):
    rig = Rig(id_)
    rig.follow_expert(lambda _: rig.expert(rig.state)[:, -1] * rig.state["grasped"][:, 0] > 0)
    assert not successes(rig, 15, gripper=-1).any()
    assert rig.state["grasped"].all()
    assert norm(rig.state["object_to_target"]) < 0.008
    assert successes(rig, 10)[-1]


def test_a_cube_counts_on_the_other_and_not_beside_or_beneath_it():
    rig = Rig(STACK, 3, seeds=[0] * 3)
    base = rig.state["target_pos"] - (0, 0, 0.04)
    rig.move("cube", base + np.array([(0, 0, 0.04), (0.06, 0, 0), (0, 0, 0)]))
    rig.move("blue_cube", base + np.array([(0, 0, 0), (0, 0, 0), (0, 0, 0.04)]))
    assert successes(rig, 10).any(axis=0).tolist() == [True, False, False]


def test_a_peg_counts_in_the_socket_and_not_across_beside_or_on_it():
    rig, upright = Rig(PEG, 4, seeds=[0] * 4), (1, 0, 0, 0)
    offsets = np.array([(0, 0, 0), (0, 0, 0.005), (0.056, 0, 0), (0.008, 0.008, 0.03)])
    rig.move("peg", rig.state["target_pos"] + offsets, [upright, ON_ITS_SIDE, upright, upright])
    assert successes(rig, 10).any(axis=0).tolist() == [True, False, False, False]


@pytest.mark.parametrize(("id_", "counts"), [("hylo/OpenDrawer-v0", True), (DRAWER, False)])
def test_a_drawer_that_is_open_and_still_counts_without_a_grasp_only_in_v0(id_, counts):
    rig = Rig(id_, 3)
    joint = rig.task.physics.model.joint("drawer")
    rig.task.physics.qpos[:, joint.qposadr[0]] = 0.13, 0.11, 0.125
    rig.task.physics.qvel[:, joint.dofadr[0]] = 0, 0, 0.5
    rig.task.physics.refresh(np.arange(3))
    assert successes(rig, 1)[0].tolist() == [counts, False, False]


@pytest.mark.parametrize(("id_", "body"), [*LOOSE.items(), (STACK, "blue_cube")])
def test_an_object_that_leaves_the_table_ends_the_episode(id_, body):
    rig = Rig(id_)
    rig.move(body, (0.5, 0.4, 0.05), velocity=(0, 1.5, 0))
    for _ in range(25):
        if (result := rig.step(rig.hold())).terminated:
            break
        assert result.info["fail_reason"][0] == ""
    assert (result.info["fail_reason"][0], result.success[0]) == ("dropped", False)
    assert result.reward < -1


def test_grasping_the_cube_fails_push_cube():
    rig = Rig(PUSH)
    for _ in range(60):
        way = rig.state["eef_to_object"][0]
        result = rig.step([*(way / 0.06).clip(-0.5, 0.5), 1 if norm(way) > 0.01 else -1])
        if result.terminated:
            break
    assert (result.info["fail_reason"][0], result.success[0]) == ("grasped", False)


def test_closed_fingers_on_top_of_a_cube_are_no_grasp_and_do_not_sink_it():
    rig = Rig(PICK, 4)
    rig.step(rig.hold(-1), 15)
    heights = []
    for _ in range(60):
        way = rig.state["eef_to_object"]
        down = np.where(norm(way[:, :2]) < 0.005, -1, 0)
        rig.step(np.column_stack([(way[:, :2] / 0.06).clip(-1, 1), down, -np.ones(4)]))
        assert not rig.state["grasped"].any()
        heights.append([rig.state[key][:, 2] for key in ("eef_pos", "object_pos")])
    hand, cube = np.min(heights, axis=0)
    assert (hand < 0.05).all()
    assert (cube > 0.017).all()


@pytest.mark.parametrize("id_", OBJECT_IDS)
def test_nothing_sinks_while_the_expert_works(id_):
    rig, depths = Rig(id_, 4), []
    for _ in range(70):
        rig.step(rig.expert(rig.state))
        for model, data in map(rig.plain, range(4)):
            mujoco.mj_forward(model, data)
            depths.append(-data.contact.dist.min(initial=0))
    assert 0 < max(depths) < 0.003  # for a step or two, where a finger lands
    assert np.median(depths) < 0.0005


@pytest.mark.parametrize("id_", OBJECT_IDS)
def test_an_object_neither_jitters_nor_creeps_at_the_start_or_at_the_end(id_):
    rig = Rig(id_, 3)

    def assert_at_rest(gripper):
        before = rig.step(rig.hold(gripper), 15).observation.state
        for _ in range(25):
            spin = rig.state["object_spin"]  # not quite 0 in a hand that sags under the weight
            rig.step(rig.hold(gripper))
            assert norm(rig.state["object_vel"] - rig.state["eef_vel"]).max() < 1e-3
            assert norm(rig.state["object_spin"] - spin).max() < 0.002
        assert rig.state["eef_to_object"] == pytest.approx(before["eef_to_object"], abs=5e-4)

    assert_at_rest(1)
    rig.follow_expert(lambda result: result.success)
    assert_at_rest(rig.expert(rig.state)[:, -1])


def test_a_released_cube_falls_freely():
    rig = Rig(PICK, 6)
    rig.follow_expert(lambda result: result.success)
    held = rig.state["object_pos"]
    rig.step(rig.hold(1), 2)
    assert not rig.state["grasped"].any()
    assert (rig.state["object_vel"][:, 2] < -9.81 * 0.06).all()
    rig.step(rig.hold(1), 15)
    assert rig.state["object_pos"][:, 2] == pytest.approx(0.02, abs=5e-4)
    assert rig.state["object_pos"][:, :2] == pytest.approx(held[:, :2], abs=0.02)
