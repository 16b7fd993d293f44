"""A robot's parts are found in its model alone, and what is ambiguous is refused with a list."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from PIL import Image

import hylo_gym
from hylo_core import ConfigError
from hylo_gym.cli import main
from hylo_gym.envs import PANDA
from tests.hylo_envs.robots.models import (
    LINKAGE,
    ONE_JAW,
    bare_panda,
    found,
    success,
    write_small_urdf,
)
from tests.hylo_envs.tasks.arm.arms import DRAWER, PICK, PUSH, REACH, Rig, norm
from tests.hylo_envs.tasks.arm.panda import hand_pose
from tests.test_docs import run_own_example


def test_the_pandas_file_alone_gives_its_published_hand():
    facts = found(robot=PANDA.mjcf)
    assert (tuple(facts["joints"]), tuple(facts["gripper"])) == (PANDA.joints, PANDA.gripper)
    assert (facts["gripper_closed"], facts["gripper_open"]) == ([0, 0], [0.04, 0.04])
    assert (facts["gripper_width"], facts["scale"]) == (0.08, 1)
    state = Rig(REACH, robot=PANDA.mjcf).state
    assert norm(state["eef_pos"][0] - hand_pose(state["joint_pos"][0])[0]) < 0.002


@pytest.mark.parametrize(
    ("hand", "closed"), [(LINKAGE, 0.77), (ONE_JAW, 0.33)], ids=["linkage", "jaw"]
)
def test_an_attached_hand_is_measured_and_picks(hand, closed):
    keywords = {"robot": bare_panda(), "gripper": mujoco.MjSpec.from_string(hand)}
    assert found(**keywords)["gripper_closed"][0] == pytest.approx(closed)
    assert success(PICK, **keywords) == 1


def test_a_fixed_jaw_holds_a_handle_that_is_thinner_than_a_cube():
    assert success(DRAWER, robot=bare_panda(), gripper=mujoco.MjSpec.from_string(ONE_JAW)) == 1


def test_a_tool_with_no_joint_works_from_its_end():
    geom = '<geom type="box" pos="0 0 .1" size=".01 .01 .1"/>'
    stick = f"<mujoco><worldbody><body>{geom}</body></worldbody></mujoco>"
    facts = found(robot=bare_panda(), gripper=mujoco.MjSpec.from_string(stick))
    assert facts["tool_position"] == pytest.approx([0, 0, 0.307])


def put_on_a_rail(spec):
    spec.body("link0").add_joint(name="rail", type=mujoco.mjtJoint.mjJNT_SLIDE)


def test_a_hand_file_that_names_no_unit_of_angle_is_in_radians_if_degrees_make_no_sense():
    Path("hand.xml").write_text(LINKAGE.replace('<compiler angle="radian"/>', ""))
    assert found(robot=bare_panda(), gripper="hand.xml")["gripper_width"] == pytest.approx(0.084)


def test_a_bare_arm_reaches_and_pushes_with_no_gripper_in_its_spaces():
    description = hylo_gym.describe(REACH, robot=bare_panda())
    assert len(description.action_labels) == 3
    assert "gripper" not in description.spec.observation.state
    assert success(REACH, robot=bare_panda()) == success(PUSH, 4, robot=bare_panda()) == 1


def test_a_small_urdf_arm_of_five_joints_gets_a_small_table_and_picks():
    robot = write_small_urdf()
    facts = found(robot=robot)
    assert facts["joints"] == ["pan", "lift", "elbow", "flex", "roll"]
    assert facts["scale"] < 0.5
    assert Rig(PICK, robot=robot).state["object_pos"][0, 2] == pytest.approx(0.02 * facts["scale"])
    assert success(REACH, 32, robot=robot) == success(PICK, robot=robot) == 1


def test_with_five_joints_position_comes_before_orientation():
    rig = Rig(REACH, robot=write_small_urdf(), control_mode="eef_abs_pose")
    goal = rig.state["eef_pos"][0] + (0, 0.03, 0)
    rig.step([*goal, 2.2, 0, 2.2, 1], 60)  # a turn that this arm can't make there
    assert norm(rig.state["eef_pos"] - goal) < 0.001


def test_a_urdf_gives_one_robot_however_its_meshes_are_named_and_its_text_saved(monkeypatch):
    expected = found(robot=write_small_urdf())
    assert found(robot=write_small_urdf(Path("relative"), "../")) == expected
    renamed = write_small_urdf(Path("small_arm-main"))
    renamed.write_bytes(b"\xef\xbb\xbf" + renamed.read_bytes().replace(b"><", b">\r\n<"))
    assert found(robot=renamed) == expected
    alone = shutil.copy(renamed, "arm.xml")
    with pytest.raises(
        ConfigError, match=r"package://small_arm/meshes/link\.dae.*ROS_PACKAGE_PATH"
    ):
        found(robot=alone)
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(Path("ws").absolute()))
    assert found(robot=alone) == expected


def test_a_menagerie_name_may_leave_out_the_maker(monkeypatch):
    Path("franka_emika_panda").mkdir()  # our own file stands in, since nothing is downloaded
    shutil.copy(PANDA.mjcf, "franka_emika_panda/panda.xml")
    monkeypatch.setenv("MENAGERIE_ROOT", str(Path.cwd()))
    assert found(robot="Panda") == found(robot="franka_emika_panda") == found(robot=PANDA.mjcf)


def edited(edit):
    edit(spec := bare_panda())
    return spec


def add_a_second_arm(spec):
    spec.attach(bare_panda(), prefix="other/", frame=spec.worldbody.add_frame(pos=(1, 0, 0)))


@pytest.mark.parametrize(
    ("id_", "keywords", "message"),
    [
        (REACH, {"robot": "ur5f"}, "ur5f.*ur5e"),
        (REACH, {"robot": PANDA.mjcf, "gripper": PANDA.mjcf}, "a gripper already"),
        (PICK, {"robot": bare_panda()}, "needs a gripper"),
        (REACH, {"robot": mujoco.MjSpec.from_string(LINKAGE)}, "at least 5 hinges"),
        (REACH, {"robot": edited(lambda spec: spec.body("link0").add_freejoint())}, "fixed base"),
        (REACH, {"robot": edited(put_on_a_rail)}, r"\['rail'\] are no hinges"),
        (REACH, {"robot": edited(add_a_second_arm)}, "robot's 2.*'joint1'.*'other/joint1'"),
        (
            REACH,
            {
                "robot": edited(
                    lambda spec: spec.body("link7").add_site(name="tcp", pos=(0, 0, 0.2))
                )
            },
            r"any of \['flange', 'tcp'\]",
        ),
        (
            REACH,
            {
                "robot": bare_panda(),
                "gripper": mujoco.MjSpec.from_string(
                    LINKAGE.partition("<equality>")[0] + "</mujoco>"
                ),
            },
            "move independently",
        ),
    ],
)
def test_what_cannot_be_found_is_refused_with_its_cause(id_, keywords, message):
    with pytest.raises(ConfigError, match=message):
        gym.make(id_, **keywords)


def test_naming_a_candidate_settles_it():
    joints = [f"other/{name}" for name in PANDA.joints]
    assert success(REACH, 2, robot={"mjcf": edited(add_a_second_arm), "joints": joints}) == 1


def test_a_users_sites_and_markers_are_in_no_image():
    def mark(spec):
        spec.body("link7").add_site(size=(0.1, 0.1, 0.1), pos=(0.1, 0, 0), rgba=(1, 0, 0, 1))
        spec.body("link7").add_geom(
            size=(0.1, 0.1, 0.1), rgba=(0, 1, 0, 0.3), contype=0, conaffinity=0
        )

    plain, marked = (
        Rig(REACH, robot=robot).batch.render_batch("front", width=64, height=64)
        for robot in (bare_panda(), edited(mark))
    )
    assert np.array_equal(plain, marked)


def test_the_documented_example_runs():
    shutil.copy(write_small_urdf(Path("small_arm")), "with_fingers.urdf")
    text = Path("with_fingers.urdf").read_text()
    Path("my_arm.urdf").write_text(text.partition('<link name="left_link">')[0] + "</robot>")
    Path("my_hand.xml").write_text(LINKAGE)
    assert run_own_example("robots.md").env.action_space.shape == (4,)


def test_describe_shows_what_was_found_and_a_picture(capsys):
    robot = str(write_small_urdf())
    assert main(["describe", PICK, "--robot", robot, "--json", "--picture", "arm.png"]) == 0
    assert json.loads(capsys.readouterr().out)["details"]["parts"]["arm"]["gripper"] == [
        "left",
        "right",
    ]
    assert np.asarray(Image.open("arm.png")).std() > 20
