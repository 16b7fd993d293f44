"""The makers' own files, as they are."""

import pytest

from benchmarks.real_robots import ALOHA, ARMS, OBJECTS, keywords_of
from tests.hylo_envs.robots.models import found, success
from tests.hylo_envs.tasks.arm.arms import PICK, REACH

pytestmark = pytest.mark.upstream


@pytest.mark.parametrize("arm", ARMS)
def test_an_arm_reaches_and_with_a_gripper_picks(arm):
    keywords = keywords_of(arm)
    has_gripper = "gripper" in found(**keywords)
    assert success(PICK if has_gripper else REACH, 20, **keywords) >= 0.95


def test_the_2f85_opens_as_far_as_its_name_says():
    assert found(**keywords_of("UR5e, Menagerie"))["gripper_width"] == pytest.approx(
        0.085, abs=0.001
    )


def test_a_ur5e_picks_with_its_own_servos_and_the_2f85s_own_linkage():
    assert success(PICK, actuators="own", **keywords_of("UR5e, Menagerie")) == 1


def test_aloha_hands_over():
    assert success("hylo/HandOver-v0", 20, robot=ALOHA) >= 0.95


def test_scanned_groceries_are_picked_up():
    assert success(PICK, 56, objects=OBJECTS) >= 0.8
