"""HandOver and PickAndPlace."""

import itertools
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

import hylo_gym
from hylo_core import Action, TaskArray
from tests.hylo_envs.robots.models import success, write_small_urdf
from tests.hylo_envs.tasks.arm.arms import Rig, norm, turn_between

HAND_OVER, SORT = "hylo/HandOver-v0", "hylo/PickAndPlace-v0"
THINGS = {"red cube": "cube", "blue cube": "blue_cube", "green cylinder": "green_cylinder"}
TRAYS = "white", "black", "purple"


def pair_in(instruction):
    (thing,), (tray,) = ([n for n in names if n in instruction] for names in (THINGS, TRAYS))
    return thing, tray


@pytest.mark.parametrize("id_", [HAND_OVER, SORT])
@pytest.mark.parametrize("mode", ["eef_delta_pos", "eef_abs_pose", "joint_vel"])
def test_the_expert_solves_it(id_, mode):
    assert success(id_, 20, control_mode=mode) >= 0.95


def test_two_small_arms_hand_over():
    assert success(HAND_OVER, robot=write_small_urdf()) == 1


def test_each_arm_has_its_own_actions_in_the_one_base_frame():
    rig = Rig(HAND_OVER)
    parts = hylo_gym.describe(HAND_OVER).details.parts
    assert (*parts["left"]["actions"], *parts["right"]["actions"]) == rig.space.semantics.dim_labels
    before = {key: values.copy() for key, values in rig.state.items()}
    rig.step([0, 0, 0, 1, 0, 1, 0, -1], 3)
    left, right = (rig.state[f"{side}_eef_pos"] - before[f"{side}_eef_pos"] for side in parts)
    assert norm(left) < 0.003
    assert right[0] == pytest.approx([0, 0.055, 0], abs=0.01)
    assert rig.state["right_gripper"] < 0.6 < 0.99 < rig.state["left_gripper"]


def test_each_hands_turn_keeps_its_axis_beyond_the_bounds():
    rig = Rig(HAND_OVER, control_mode="eef_delta_pose")
    before = rig.state["right_eef_quat"].copy()
    rig.step([*np.zeros(10), 0, 2, 4, 1])
    _, y, z = turn_between({"eef_quat": before}, {"eef_quat": rig.state["right_eef_quat"]})[0]
    assert z / y == pytest.approx(2, rel=0.25)


def test_the_two_arms_cannot_pass_through_each_other():
    rig = Rig(HAND_OVER)
    rig.step([0.5, 0, 0, 1, -0.5, 0, 0, 1], 30)
    assert rig.state["left_eef_pos"][0, 0] < rig.state["right_eef_pos"][0, 0]


def test_the_right_arm_alone_does_not_hand_over():
    rig = Rig(HAND_OVER, 4)
    for _ in range(70):
        state = rig.state
        way = np.where(
            state["right_grasped"], state["object_to_target"], state["right_eef_to_grip"]
        )
        is_there = state["right_grasped"][:, 0].astype(bool) | (norm(way) < 0.01)
        way[:, 2] += np.where(is_there, 0, (3 * norm(way[:, :2]) - 0.01).clip(0, 0.06))
        result = rig.step(
            np.column_stack([np.zeros((4, 4)), (15 * way).clip(-0.7, 0.7), 1 - 2 * is_there])
        )
    assert (result.info["distance"] < 0.03).any()
    assert not result.success.any()


def test_held_out_pairs_are_never_trained_on_though_their_words_are():
    pairs = {}
    with closing(hylo_gym.make_native(SORT, 100)) as batch:
        for split in ("train", "validation", "heldout"):
            tasks = TaskArray.from_split(hylo_gym.tasks(SORT)[0], split, 100)
            pairs[split] = set(map(pair_in, batch.reset_batch(tasks).instruction))
    assert pairs["validation"] == pairs["train"]
    assert pairs["train"] ^ pairs["heldout"] == set(itertools.product(THINGS, TRAYS))
    assert set(sum(pairs["train"], ())) == set(sum(pairs["heldout"], ()))


def test_only_what_the_instruction_names_succeeds():
    rig = Rig(SORT)
    for thing, tray in itertools.product(THINGS, TRAYS):
        rig.reset()
        rig.move(THINGS[thing], rig.task.position_of(f"{tray}_tray") + np.array([0, 0, 0.02]))
        result = rig.step([0, 0, 0, 1], 2)
        is_named = (thing, tray) == pair_in(result.observation.instruction[0])
        assert result.success[0] == is_named
        assert is_named or result.terminated[0]


def test_the_instruction_reaches_gymnasium_and_is_in_a_snapshot():
    env = gym.make(SORT)
    said = env.reset(seed=0)[1]["instruction"]
    snapshot = env.unwrapped.native.snapshot()
    assert len({env.reset()[1]["instruction"] for _ in range(10)} - {said}) > 2
    env.unwrapped.native.restore(snapshot)
    assert env.unwrapped.native.step(Action(data=np.zeros(4))).observation.instruction == said
