import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from hylo_core import ActionError, ActionSemantics, BoxSpace, ConfigError
from hylo_core.protocol.action_formats import GRIPPERS, POSITION_LABELS, ROTATION_LABELS
from hylo_gym.wrappers import AdaptActions
from hylo_wrappers.conversion import Conversion
from tests.rollouts import REACH, assert_same

STATE = {"eef_pos": (3,), "eef_quat": (4,), "joint_pos": (2,)}
QUARTER = 0.5**0.5


def space(mode, steps, **semantics):
    """`steps` maps each label to its max_step."""
    facts = {"dim_labels": tuple(steps), "max_step": tuple(steps.values()), **semantics}
    size, semantics = len(steps), ActionSemantics(control_mode=mode, **facts)
    return BoxSpace(shape=(size,), low=(-9,) * size, high=(9,) * size, semantics=semantics)


def eef(mode, form=None, gripper="binary_close_positive", scale=0.1, order=list):
    step = None if mode == "eef_abs_pose" else scale
    turn = step and 5 * step if form == "axis_angle" else None
    steps = dict.fromkeys(POSITION_LABELS, step) | dict.fromkeys(
        ROTATION_LABELS.get(form, ()), turn
    )
    steps = dict(order(list((steps | {"gripper": None}).items())))
    return space(mode, steps, rotation_repr=form, gripper=gripper)


def convert(source, target, action, measured=None):
    conversion = Conversion(source, target, STATE)
    measured = np.array([measured], float) if conversion.measured else None
    return conversion(np.array([action], float), measured)[0]


@st.composite
def pose_spaces(draw):
    return eef(
        draw(st.sampled_from(["eef_delta_pose", "eef_abs_pose"])),
        draw(st.sampled_from(list(ROTATION_LABELS))),
        draw(st.sampled_from(list(GRIPPERS))),
        draw(st.floats(0.01, 1)),
        lambda labels: draw(st.permutations(labels)),
    )


vectors = arrays(float, 6, elements=st.floats(-1, 1))


@given(pose_spaces(), pose_spaces(), vectors, vectors, st.sampled_from([-1, 1]))
def test_a_command_survives_a_trip_through_any_two_spaces(one, other, command, pose, grip):
    home, action = eef("eef_delta_pose", "axis_angle"), [*command, grip]
    measured = [*pose[:3], *Rotation.from_rotvec(2 * pose[3:]).as_quat()]
    travelling = action
    for source, target in ((home, one), (one, other), (other, home)):
        travelling = convert(source, target, travelling, measured)
    assert travelling == pytest.approx(action, abs=1e-9)


def test_a_quarter_turn_about_z_in_each_form():
    source, action = eef("eef_abs_pose", "axis_angle"), [1, 2, 3, 0, 0, np.pi / 2, 1]
    as_quat, as_6d = (
        convert(source, eef("eef_abs_pose", f), action) for f in ("quat_xyzw", "rot6d")
    )
    assert as_quat == pytest.approx([1, 2, 3, 0, 0, QUARTER, QUARTER, 1])
    assert as_6d == pytest.approx([1, 2, 3, 0, 1, 0, -1, 0, 0, 1])


def test_a_delta_turns_about_the_frames_axes_not_the_hands():
    rolled = [1, 2, 3, QUARTER, 0, 0, QUARTER]  # a quarter turn about x
    source, target = eef("eef_delta_pose", "axis_angle"), eef("eef_abs_pose", "quat_xyzw")
    pose = convert(source, target, [1, 0, 0, 0, 0, np.pi, 1], rolled)
    assert pose == pytest.approx([1.1, 2, 3, 0.5, 0.5, 0.5, 0.5, 1])


@pytest.mark.parametrize(("form", "zeros"), [("quat_xyzw", 4), ("rot6d", 6), (None, 0)])
def test_zeros_or_no_rotation_at_all_mean_no_turn(form, zeros):
    source = eef("eef_delta_pose" if form else "eef_delta_pos", form, scale=0.2)
    action = convert(source, eef("eef_delta_pose", "axis_angle"), [0.5, 0, 0, *[0] * zeros, 1])
    assert action == pytest.approx([1, 0, 0, 0, 0, 0, 1])


@pytest.mark.parametrize(
    ("source", "target", "command", "expected"),
    [
        ("binary_close_positive", "binary_close_negative", 1, -1),
        ("binary_close_positive", "continuous_open01", 0.2, 0),
        ("continuous_open01", "binary_close_positive", 0.9, -1),
        ("continuous_open01", "continuous_open_positive", 0.25, -0.5),
        ("binary_close_01", "binary_close_negative", 0, 1),
    ],
)
def test_grippers_keep_their_meaning(source, target, command, expected):
    spaces = (eef("eef_delta_pos", gripper=name) for name in (source, target))
    assert convert(*spaces, [0, 0, 0, command])[3] == expected


def test_every_difference_is_listed():
    source = space(
        "eef_delta_pos",
        dict.fromkeys([*POSITION_LABELS, "base/yaw", "gripper"]),
        frame="world",
        gripper="raw",
    )
    with pytest.raises(ConfigError) as refusal:
        Conversion(source, eef("eef_abs_pose", "rot6d"), {})
    for difference in (
        "'world'",
        "no ['base/yaw']",
        "'raw'",
        "'eef_quat'",
        "'eef_pos/x' has no max_step",
    ):
        assert difference in str(refusal.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (eef("eef_delta_pose", "axis_angle"), "the env has no.*eef_rot/x"),
        (eef("eef_delta_pose", "euler_xyz"), "euler_xyz"),
        (space("joint_vel", {"a": 1}), "control_mode is joint_vel"),
        (BoxSpace.unit(4), "semantics"),
    ],
)
def test_what_would_lose_meaning_is_refused(source, message):
    with pytest.raises(ConfigError, match=message):
        Conversion(source, eef("eef_delta_pos"), STATE)


def test_an_env_is_driven_by_reordered_rescaled_or_absolute_actions():
    reordered = space("joint_delta", {"elbow": 0.05, "shoulder": 0.2})
    env, plain = AdaptActions(gym.make(REACH), reordered), gym.make(REACH)
    assert_same(env.reset(seed=0), plain.reset(seed=0))
    assert_same(env.step([1, 0.25]), plain.step([0.5, 0.5]))
    with pytest.raises(ActionError, match="'elbow' of slot 0 is inf"):
        env.step([np.inf, 0])
    env = AdaptActions(plain, space("joint_pos", {"elbow": None, "shoulder": None}))
    env.reset(seed=0)
    angles = [env.step([-1.0, 0.5]) for _ in range(140)][-1][0][:2]
    assert angles == pytest.approx([0.5, -1.0], abs=1e-3)
