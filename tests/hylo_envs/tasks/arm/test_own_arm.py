"""`robot=` gives any arm with two sliding fingers every task and control mode."""

import runpy
from pathlib import Path

import mujoco
import numpy as np
import pytest

import hylo_gym
from hylo_core import ConfigError
from hylo_gym.envs import PANDA, Robot
from tests.hylo_envs.tasks.arm.arms import CONTROLS, IDS, PICK, REACH, Rig, control_id, norm
from tests.rollouts import assert_same, held_out, random_actions

EXAMPLE = runpy.run_path(Path(__file__).parents[4] / "examples" / "own_arm.py")


@pytest.fixture(scope="module")
def franka():
    """The example's mesh arm. Its home is searched for once, and not for each env."""
    robot = EXAMPLE["franka"]()
    return dict(robot) | {"home": Rig(REACH, robot=robot).task.arm.home.tolist()}


def panda(edit=lambda spec: None, **changes):
    spec = mujoco.MjSpec.from_file(str(PANDA.mjcf))
    edit(spec)
    return dict(PANDA) | {"mjcf": spec} | changes


def solves(id_, episodes, **keywords):
    expert = hylo_gym.expert(id_, **keywords)
    return held_out(id_, expert, episodes, **keywords).success.all()


def states(rig, steps=5):
    return [rig.step(action).observation.state.flat for action in random_actions(PICK, steps)]


def test_the_example_picks_with_a_mesh_arm():
    assert EXAMPLE["success_rate"](PICK, 5) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "control", [c for c in CONTROLS if c["rotation_repr"] in (None, "rot6d")], ids=control_id
)
@pytest.mark.parametrize("id_", IDS)
def test_a_mesh_arm_gets_every_task_in_every_control_mode(franka, id_, control):
    assert solves(id_, 5, robot=franka, **control)


def test_a_mesh_arm_is_drawn_and_its_visual_meshes_stay_out_of_the_physics(franka):
    rig = Rig(PICK, robot=franka)
    assert 0 < rig.task.physics.model.nmesh < rig.task.build_looks().nmesh
    for camera in ("front", "wrist"):
        assert rig.batch.render_batch(camera, width=32, height=32).std() > 10


def test_a_path_a_dict_and_a_spec_give_the_same_arm_and_the_spec_is_left_alone():
    robot = panda()
    text, expected = robot["mjcf"].to_xml(), states(Rig(PICK))
    for given in (robot, Robot(**robot), robot | {"mjcf": str(PANDA.mjcf)}):
        assert_same(states(Rig(PICK, robot=given)), expected)
    assert robot["mjcf"].to_xml() == text


def reverse_a_finger(spec):
    spec.joint("left_finger").axis, spec.joint("left_finger").range = (0, -1, 0), (-0.04, 0)


def turn_the_site(spec):
    spec.site("grasp").quat = (0.5, 0.1, -0.7, 0.5)


def furnish_a_room(spec):
    spec.body("link0").pos = (1, 2, 0.8)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1), pos=(0, 0, 0.1))
    toy = spec.worldbody.add_body(name="cube", pos=(0.5, 0, 0.2))
    toy.add_freejoint()
    toy.add_geom(size=(0.1, 0.1, 0.1))
    spec.add_actuator(target="joint2", trntype=mujoco.mjtTrn.mjTRN_JOINT)
    spec.add_key(name="rest", qpos=np.zeros(16))
    spec.option.timestep = 0.0007


def drop_the_third_joint(spec):
    spec.delete(spec.joint("joint3"))


@pytest.mark.parametrize("edit", [reverse_a_finger, turn_the_site, furnish_a_room])
def test_how_the_mjcf_is_written_makes_no_difference(edit):
    ours, theirs = (np.array(states(Rig(PICK, robot=robot))) for robot in (PANDA, panda(edit)))
    assert theirs == pytest.approx(ours, abs=1e-5)


def test_six_joints_are_enough_and_a_home_is_found():
    joints = [name for name in PANDA.joints if name != "joint3"]
    robot = panda(drop_the_third_joint, joints=joints, home=None, work_distance=0.45)
    assert norm(Rig(REACH, robot=robot).state["eef_pos"] - (0.45, 0, 0.2)) < 0.06
    assert solves(PICK, 4, robot=robot)


def test_an_arm_that_cannot_point_down_from_high_up_starts_lower():
    def stiffen(spec):
        spec.joint("joint2").range[0] = 0.2

    robot = panda(stiffen, home=None, joints=PANDA.joints)
    assert solves(PICK, 2, robot=robot)


def test_a_path_travels_to_a_worker():
    with hylo_gym.make_native(
        PICK, robot=PANDA.model_copy(update={"work_distance": 0.4}), workers=1
    ) as env:
        there = env.reset(Rig(PICK).batch.tasks[0]).state["object_pos"]
    assert there == pytest.approx(Rig(PICK).state["object_pos"][0] - (0.1, 0, 0))


def test_a_spec_cannot_travel_to_a_worker():
    with pytest.raises(ConfigError, match=r"JSON.*MjSpec.*path"):
        hylo_gym.make_native(PICK, robot=panda(), workers=1)


def free_a_finger(spec):
    spec.joint("left_finger").limited = mujoco.mjtLimited.mjLIMITED_FALSE


def add_a_thumb(spec):
    thumb = spec.body("hand").add_body()
    thumb.add_joint(name="thumb")
    thumb.add_geom(size=(0.01, 0.01, 0.01))


def move_the_site_to_the_palm(spec):
    spec.site("grasp").pos[2] = 0.05


@pytest.mark.parametrize(
    ("robot", "message"),
    [
        ("pandas", "robot"),
        ({"joints": PANDA.joints}, "mjcf"),
        (panda(mjcf=7), "a path or a mujoco.MjSpec"),
        (panda(mjcf="missing.xml"), r"missing\.xml"),
        (panda(mjcf="."), "no file"),
        (panda(sight="grasp"), "sight"),
        (panda(site="tcp"), "'tcp'.*grasp"),
        (panda(gripper=["left_finger", "right"]), "'right'.*right_finger"),
        (panda(gripper=["left_finger"] * 2), "twice"),
        (panda(joints=PANDA.joints[::-1]), "from the base outwards"),
        (panda(joints=PANDA.joints[:6], home=None), "joint7"),
        (panda(home=[0] * 6), "6 angles for 7 joints"),
        (panda(home=[]), "0 angles for 7 joints"),
        (panda(home=[0] * 7), "home must lie between"),
        (panda(free_a_finger), "with a range"),
        (panda(add_a_thumb), "'thumb'"),
        (panda(move_the_site_to_the_palm), "fingertips"),
        pytest.param(panda(home=None, work_distance=3), "work_distance", marks=pytest.mark.slow),
    ],
)
def test_a_mistake_is_named(robot, message):
    with pytest.raises(ConfigError, match=message):
        Rig(PICK, robot=robot)


def test_the_arm_that_the_first_release_documented_picks_the_cube():
    names = "pan", "lift", "elbow", "wrist_1", "wrist_2", "wrist_3"
    spec = mujoco.MjSpec.from_file(str(PANDA.mjcf))
    spec.delete(spec.joint("joint3"))
    for old, new in zip((1, 2, 4, 5, 6, 7), names, strict=True):
        spec.joint(f"joint{old}").name = new
    spec.site("grasp").name = "fingertips"
    Path("my_arm.xml").write_text(spec.to_xml())
    robot = Robot(mjcf="my_arm.xml", joints=names, site="fingertips", gripper=PANDA.gripper)
    assert Rig(PICK, robot=robot).task.station.middle[0] == 0.5
    assert solves(PICK, 3, robot=robot, control_mode="joint_delta")
