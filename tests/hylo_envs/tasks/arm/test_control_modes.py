"""Each action does what the spec declares."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hylo_gym
from hylo_core import ConfigError
from hylo_core.protocol.action_formats import GRIPPERS
from hylo_gym.wrappers import AdaptActions
from tests.hylo_envs.tasks.arm.arms import (
    CONTROLS,
    PICK,
    REACH,
    Rig,
    control_id,
    decode,
    encode,
    norm,
    turn_between,
)
from tests.hylo_envs.tasks.arm.panda import hand_pose

every_control = pytest.mark.parametrize("control", CONTROLS, ids=control_id)
EEF_CONTROLS = [control for control in CONTROLS if control["control_mode"].startswith("eef")]


def settled(slots, **control):
    """Return slots in one state, with the hand level where the mode levels it."""
    rig = Rig(REACH, slots, seeds=[0] * slots, **control)
    rig.step(rig.hold(), 20)
    return rig


def declared(rig, actions):
    """Read actions by the spec alone: the joints' steps, or the hand's move and turn."""
    semantics, state = rig.space.semantics, rig.state
    mode, form = semantics.control_mode, semantics.rotation_repr
    values = (actions * [step or 1 for step in semantics.max_step or [1]])[:, :-1]
    if mode.startswith("joint"):
        return values - state["joint_pos"] * (mode == "joint_pos")
    turn = decode(values[:, 3:], form) if form else Rotation.identity(len(values))
    if mode == "eef_abs_pose":
        turn = turn * Rotation.from_quat(state["eef_quat"]).inv()
        values[:, :3] -= state["eef_pos"]
    return np.column_stack([values[:, :3], turn.as_rotvec()])


def motion(mode, before, after):
    if mode.startswith("joint"):
        return after["joint_pos"] - before["joint_pos"]
    return np.column_stack([after["eef_pos"] - before["eef_pos"], turn_between(before, after)])


def named_axis(label):
    """Return the element of `motion` that a label drives, and its sign. Some drive none."""
    part, _, axis = label.partition("/")
    if not axis:
        return int(part.removeprefix("joint")) - 1, 1
    if len(axis) == 2:  # a column of the matrix, tilted towards an axis
        turn = np.cross(*np.eye(3)[["xyz".index(letter) for letter in axis]])
        return 3 + np.abs(turn).argmax(), turn.sum()
    return "xyzw".index(axis) + 3 * (part == "eef_rot"), 1


@every_control
@pytest.mark.parametrize("sign", [1, -1])
def test_each_label_alone_moves_what_it_names_the_declared_way(control, sign):
    mode = control["control_mode"]
    semantics = hylo_gym.describe(REACH, **control).spec.action.semantics
    labels, steps = semantics.dim_labels[:-1], semantics.max_step or [None] * 99
    rig = settled(len(labels), **control)
    actions, before = rig.hold(), rig.state
    actions[:, :-1] += sign * np.diag([0.3 if step else 0.03 for step in steps[: len(labels)]])
    actions = actions.clip(rig.space.low, rig.space.high)
    wanted = declared(rig, actions)
    moved = motion(mode, before, rig.step(actions, 6).observation.state)
    for label, one, other in zip(labels, wanted, moved, strict=True):
        if norm(one) < 2e-3:  # such as the length of a quaternion
            assert norm(other) < 5e-3, label
            continue
        assert one @ other / norm(one) / norm(other) > 0.95, label
        if mode != "eef_abs_pose" or label.startswith("eef_pos"):
            axis, direction = named_axis(label)
            assert other[axis] * direction * sign > 0.95 * norm(other), label
    assert (norm(wanted) > 2e-3).sum() >= min(len(labels), 6) - 1
    assert rig.state["gripper"] == pytest.approx(1, abs=0.01)


@every_control
def test_the_servos_aim_at_what_the_spec_declares(control):
    rig = settled(16, **control)
    mode, steps = control["control_mode"], rig.space.semantics.max_step
    spread = [0.2 if step else 0.01 for step in steps or [None] * rig.space.shape[0]]
    actions = rig.hold() + np.random.default_rng(0).uniform(-1, 1, (16, len(spread))) * spread
    actions = actions.clip(rig.space.low, rig.space.high)
    wanted, before = declared(rig, actions), rig.state
    rig.step(actions)
    targets = rig.batch.privileged_state()["joint_target"]
    if mode == "joint_vel":
        before, after = (rig.step(actions, times).observation.state for times in (6, 1))
        assert 25 * motion(mode, before, after) == pytest.approx(wanted, rel=0.1, abs=0.005)
    elif mode.startswith("joint"):
        assert targets - before["joint_pos"] == pytest.approx(wanted, abs=1e-12)
    else:
        positions, rotations = zip(*map(hand_pose, targets), strict=True)
        aim = {"eef_pos": positions, "eef_quat": Rotation.concatenate(rotations).as_quat()}
        assert motion(mode, before, aim)[:, :3] == pytest.approx(wanted[:, :3], abs=5e-4)
        assert motion(mode, before, aim)[:, 3:] == pytest.approx(wanted[:, 3:], abs=2e-3)


@pytest.mark.parametrize("share", [0.25, -1.0])
def test_joint_vel_reaches_the_declared_speed(share):
    rig = settled(7, control_mode="joint_vel")
    actions = np.column_stack([share * np.eye(7), np.ones(7)])
    before, after = (rig.step(actions, times).observation.state["joint_pos"] for times in (4, 3))
    speeds = np.diag(after - before) / (3 / 25)
    assert speeds == pytest.approx(share * np.array(rig.space.semantics.max_step[:7]), rel=0.1)


@every_control
def test_the_gripper_follows_its_declared_convention_and_moves_nothing_else(control):
    rig = settled(3, **control)
    semantics, before = rig.space.semantics, rig.state
    convention = GRIPPERS[semantics.gripper]
    assert (semantics.dim_labels[-1], convention.is_binary) == ("gripper", False)
    assert (semantics.control_mode, semantics.rotation_repr) == tuple(control.values())
    assert semantics.frame == "base"
    commands = np.linspace(convention.closed, convention.open, 3)
    after = rig.step(rig.hold(commands), 25).observation.state
    assert after["gripper"][:, 0] == pytest.approx([0, 0.5, 1], abs=0.01)
    fingers = rig.task.physics.qpos[:, -2:]
    assert fingers.sum(axis=1) == pytest.approx([0, 0.04, 0.08], abs=1e-3)
    assert norm(after["eef_pos"] - before["eef_pos"]).max() < 1e-3


@every_control
def test_an_idle_arm_holds_still(control):
    rig = settled(2, **control)
    before = rig.state
    for _ in range(100):
        rig.step(rig.hold())
    assert rig.state["joint_pos"] == pytest.approx(before["joint_pos"], abs=1e-4)


@every_control
def test_the_targets_depend_only_on_the_measured_angles_and_the_action(control):
    used, fresh = Rig(REACH, 4, **control), Rig(REACH, 4, **control)
    actions = np.random.default_rng(0).uniform(
        used.space.low, used.space.high, (11, 4, used.space.shape[0])
    )
    for action in actions[:-1]:
        used.step(action)
    fresh.task.arm.angles[...] = used.state["joint_pos"]
    fresh.task.physics.refresh(np.arange(4))
    for rig in (used, fresh):
        rig.step(actions[-1])
    assert (used.task.physics.ctrl == fresh.task.physics.ctrl).all()


@pytest.mark.parametrize("control", EEF_CONTROLS, ids=control_id)
def test_one_expert_trajectory_solves_pick_cube_in_every_end_effector_mode(control):
    # AdaptActions neither invents a rotation nor drops one.
    keywords = {"control_mode": "eef_delta_pose"} if control["rotation_repr"] else {}
    recorded = gym.make_vec(PICK, 4, terminate_on_success=False, **keywords)
    expert, source = hylo_gym.expert(PICK, **keywords), recorded.description.spec.action
    (observations, _), trajectory = recorded.reset(seed=0), []
    for _ in range(50):
        trajectory.append(expert(observations))
        observations, *_ = recorded.step(trajectory[-1])
    envs = AdaptActions(gym.make_vec(PICK, 4, terminate_on_success=False, **control), source)
    envs.reset(seed=0)
    for actions in trajectory:
        replayed, *_, info = envs.step(actions)
    assert info["success"].all()
    where = recorded.description.layout["object_pos"]
    assert replayed[:, where] == pytest.approx(observations[:, where], abs=2e-3)


@pytest.mark.parametrize("form", ["axis_angle", "quat_xyzw", "rot6d"])
def test_an_absolute_pose_is_reached_and_held(form):
    rig = Rig(REACH, 8, control_mode="eef_abs_pose", rotation_repr=form)
    random = np.random.default_rng(0)
    where = random.uniform((0.35, -0.2, 0.15), (0.6, 0.2, 0.4), (8, 3))
    turn = Rotation.from_rotvec(random.uniform(-0.5, 0.5, (8, 3))) * Rotation.from_quat(
        [1, 0, 0, 0]
    )
    rig.step(np.column_stack([where, encode(turn, form), np.ones(8)]), 40)
    assert rig.state["eef_pos"] == pytest.approx(where, abs=1e-4)
    assert (Rotation.from_quat(rig.state["eef_quat"]) * turn.inv()).magnitude().max() < 1e-3


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"control_mode": "torque"}, "joint_pos"),
        ({"control_mode": ["joint_pos"]}, "control_mode"),
        ({"control_mode": "eef_abs_pose", "rotation_repr": "euler"}, "rot6d"),
        ({"rotation_repr": "rot6d"}, "eef_delta_pos has no rotation"),
    ],
)
def test_an_unknown_way_to_drive_it_is_refused_with_the_choices(keywords, message):
    with pytest.raises(ConfigError, match=message):
        hylo_gym.make_native(REACH, **keywords)
