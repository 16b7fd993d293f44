"""The model's own actuators, torque control and operational-space control."""

import mujoco
import numpy as np
import pytest

from hylo_core import ConfigError
from hylo_gym.envs import PANDA
from tests.hylo_envs.robots.models import success
from tests.hylo_envs.tasks.arm.arms import PICK, REACH, Rig, norm, turn_between
from tests.rollouts import assert_same, random_actions


def panda_with(kind):
    spec = mujoco.MjSpec.from_file(str(PANDA.mjcf))
    for name in (*PANDA.gripper, *PANDA.joints):  # not in the order of our actions
        is_finger = name in PANDA.gripper
        spec.joint(name).damping[0], spec.joint(name).armature = 2, 0.1
        spec.joint(name).frictionloss = 0.05
        actuator = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        if is_finger or kind == "servos":
            actuator.set_to_position(800 if is_finger else 2000, kv=100)
    spec.option.integrator, spec.option.timestep = mujoco.mjtIntegrator.mjINT_DISCRETE, 0.005
    return spec


@pytest.mark.parametrize(("kind", "mode"), [("servos", "joint_pos"), ("motors", "joint_torque")])
def test_with_its_own_actuators_an_arm_moves_as_its_file_does_in_plain_mujoco(kind, mode):
    spec = panda_with(kind)
    rig = Rig(REACH, robot=dict(PANDA) | {"mjcf": spec}, actuators="own", control_mode=mode)
    model = spec.compile()
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT  # its wrist's shapes overlap
    data = mujoco.MjData(model)
    start = rig.state["joint_pos"][0]
    command = start + 0.3 if kind == "servos" else np.linspace(-3, 3, 7)
    data.qpos, data.ctrl = [*start, 0.04, 0.04], [0.04, 0.04, *command]
    mujoco.mj_step(model, data, nstep=3 * 8)
    rig.step([*command, 1], 3)
    assert norm(data.qpos[:7] - start) > 0.1
    assert rig.state["joint_pos"][0] == pytest.approx(data.qpos[:7], abs=1e-4)


def test_own_servos_do_not_sink_under_the_arms_weight():
    rig = Rig(REACH, robot=panda_with("servos"), actuators="own")
    start = rig.state["eef_pos"].copy()
    rig.step([0, 0, 0, 1], 50)
    assert norm(rig.state["eef_pos"] - start) < 0.01


@pytest.mark.parametrize(
    "keywords",
    [
        {"control_mode": "joint_torque"},
        {"controller": "osc"},
        {"controller": "osc", "control_mode": "eef_abs_pose"},
        {"robot": panda_with("servos"), "actuators": "own", "control_mode": "joint_pos"},
        {"robot": panda_with("motors"), "actuators": "own", "controller": "osc"},
    ],
    ids=lambda keywords: "-".join(each for each in keywords.values() if isinstance(each, str)),
)
def test_the_expert_picks(keywords):
    assert success(PICK, **keywords) == 1


def test_under_operational_space_control_the_hand_is_a_critically_damped_spring():
    rig = Rig(REACH, controller="osc", control_mode="eef_delta_pose")
    before = {key: values.copy() for key, values in rig.state.items()}
    rig.step([0.05, 0, 0, 0, 0, 0.1, 1])
    x = 40 * 0.04  # its frequency, times a control period
    share = 1 - (1 + x) * np.exp(-x)
    assert (rig.state["eef_pos"] - before["eef_pos"])[0] / 0.002 == pytest.approx(
        [share, 0, 0], abs=0.06
    )
    assert turn_between(before, rig.state)[0] / 0.015 == pytest.approx([0, 0, share], abs=0.06)


def test_operational_space_control_gives_the_same_bytes_in_any_slot_and_waits_for_a_late_action():
    keywords = {"controller": "osc", "params": {"action_delay": 2}}
    alone, among = Rig(PICK, 1, seeds=[3], **keywords), Rig(PICK, 5, **keywords)
    start = alone.state["eef_pos"].copy()
    for step, actions in enumerate(random_actions(PICK, 8, 5)):
        alone.step(actions[3])
        among.step(actions)
        assert_same(alone.state.flat[0], among.state.flat[3])
        assert (norm(alone.state["eef_pos"] - start) < 1e-3) == (step < 2)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"actuators": "own"}, "'joint1' has 0"),
        ({"actuators": "mine"}, "own"),
        ({"robot": panda_with("motors"), "actuators": "own"}, "is a motor, so use"),
        (
            {"robot": panda_with("servos"), "actuators": "own", "controller": "osc"},
            "position servo",
        ),
        ({"controller": "osc", "control_mode": "joint_pos"}, "moves the hand"),
    ],
)
def test_actuators_that_cannot_do_it_are_refused(keywords, message):
    with pytest.raises(ConfigError, match=message):
        Rig(REACH, **keywords)
