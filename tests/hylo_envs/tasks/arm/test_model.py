"""The Panda is the published one, and the batch steps it as plain MuJoCo would."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hylo_gym
from hylo_envs.robots import scene
from tests.hylo_envs.tasks.arm.arms import IDS, PICK, REACH, Rig
from tests.hylo_envs.tasks.arm.panda import HIGH, LOW, hand_pose
from tests.rollouts import assert_same


def test_the_observed_hand_follows_the_published_kinematics():
    rig = Rig(REACH, 20, control_mode="joint_pos")
    goals = np.random.default_rng(0).uniform((*LOW, -1), (*HIGH, 1), (20, 8))
    state = rig.step(goals, 15).observation.state
    assert state["joint_pos"].std(axis=0).min() > 0.2
    for slot, (angles, speeds) in enumerate(
        zip(state["joint_pos"], state["joint_vel"], strict=True)
    ):
        position, rotation = hand_pose(angles)
        velocity = (hand_pose(angles + 1e-7 * speeds)[0] - position) / 1e-7
        assert state["eef_pos"][slot] == pytest.approx(position, abs=1e-9)
        assert state["eef_vel"][slot] == pytest.approx(velocity, abs=1e-5)
        assert (Rotation.from_quat(state["eef_quat"][slot]) * rotation.inv()).magnitude() < 1e-6


def test_it_has_the_published_limits():
    rig = Rig(REACH, control_mode="joint_pos")
    assert (rig.space.low[:7], rig.space.high[:7]) == (LOW, HIGH)
    model = rig.task.physics.model
    assert model.actuator_forcelimited[:7].all()
    assert model.actuator_forcerange[:7, 1].tolist() == [87] * 4 + [12] * 3


@pytest.mark.parametrize("id_", IDS)
def test_the_physics_holds_nothing_that_only_a_camera_would_notice(id_):
    task = Rig(id_).task
    model, looks = task.physics.model, task.build_looks()
    assert (model.geom_contype | model.geom_conaffinity).all()
    assert model.ncam == model.nlight == model.nmesh == model.ntex == model.nmat == 0
    assert looks.ngeom > model.ngeom
    assert {looks.camera(index).name for index in range(looks.ncam)} == {"front", "wrist"}
    for body in range(1, model.nbody):  # so leaving the looks out changed no mass
        assert model.body_mass[body] == pytest.approx(looks.body(model.body(body).name).mass[0])


def test_a_grasp_equals_a_plain_mj_step_loop():
    rig = Rig(PICK, control_mode="joint_delta")
    model, data = rig.plain()
    for _ in range(45):
        action = rig.expert(rig.state)[0].astype(float)
        data.ctrl[:7] = data.qpos[-9:-2] + 0.15 * action[:7]
        data.ctrl[7:] = (action[7] + 1) / 2 * 0.04
        mujoco.mj_step(model, data, nstep=round(0.04 / model.opt.timestep))
        result = rig.step(action)
        assert_same(rig.task.physics.qpos[0], data.qpos)
    assert result.success.all()
    assert result.observation.time[0] == pytest.approx(data.time)


def test_making_an_env_and_reading_its_spec_assembles_no_scene(monkeypatch):
    monkeypatch.delattr(scene, "assemble")
    assert hylo_gym.describe(PICK).spec.control_hz == 25
