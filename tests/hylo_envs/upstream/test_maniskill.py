import contextlib
import functools
import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hylo_gym
from hylo_core import ConfigError, MissingDependencyError
from hylo_core.batch.factories import load
from hylo_core.server import runtimes
from hylo_envs.upstream.maniskill.robots import PANDA
from hylo_gym.registry import entries as registry
from tests.hylo_envs.upstream import checks
from tests.hylo_envs.upstream.checks import episode, step
from tests.rollouts import UPSTREAM_IDS, assert_same, play

pytestmark = pytest.mark.upstream
direct = checks.direct_fixture("maniskill")
PICK = "maniskill.pick_cube"
TASK = load(registry.names[PICK].factory).tasks()


@pytest.fixture(scope="module")
def env():
    with hylo_gym.make_native(PICK, control_mode="pd_ee_delta_pose") as made:
        yield made


def assert_equal_rollouts(env, task, direct, made, actions):
    space = env.spec().action
    assert (space.low, space.high) == tuple(
        pytest.approx(made[end], abs=1e-6) for end in ("low", "high")
    )
    env.reset(episode(task, 1))
    play(env, -actions)
    env.reset(episode(task, 5))
    ours, base = play(env, actions), direct("start", seed=5)["base"][0]
    for one, other in zip(ours, direct("play", actions=actions), strict=False):
        state, (seen, reward, terminated, _, info) = one["observation"]["state"], other
        joints = [*state["joint_pos"], *state.get("finger_pos", ())]
        assert (joints, one["reward"]) == (seen["agent"]["qpos"][0].tolist(), reward)
        assert (one["terminated"], one["success"]) == (terminated, info.get("success"))
    return state, seen["extra"], base


def test_it_conforms():
    checks.assert_conforms(PICK, [TASK], cameras={"base_camera": (24, 32)})


@pytest.mark.parametrize("id_", [id_ for id_ in UPSTREAM_IDS if "ManiSkill" in id_])
def test_a_used_env_equals_a_new_maniskill_with_that_seed(id_, direct):
    kind = load(registry.ids[id_].factory)
    made = direct(
        "make", env_id=kind.env_id, obs_mode="state_dict", reward_mode=kind.reward_modes[0]
    )
    assert gym.spec(id_).max_episode_steps == kind.horizon == made["horizon"]
    with hylo_gym.make_native(id_) as env:
        actions = checks.wiggles(env, 30)
        state, extra, base = assert_equal_rollouts(env, kind.tasks(), direct, made, actions)
    assert sorted(extra) == sorted(f"{kind.seen} {kind.hidden}".split())
    if "tcp_pose" in extra:
        turn, hand = Rotation.from_quat(base[3:], scalar_first=True), extra["tcp_pose"][0]
        assert turn.apply(state["eef_pos"]) + base[:3] == pytest.approx(hand[:3], abs=1e-6)
        ours = turn * Rotation.from_quat(state["eef_quat"])
        assert ours.approx_equal(Rotation.from_quat(hand[3:], scalar_first=True), atol=1e-5)
    direct("make", env_id=kind.env_id, obs_mode="rgb")
    filmed = direct("start", seed=0)
    assert sorted(filmed["extra"]) == sorted(kind.seen.split())
    assert tuple(filmed["sensor_data"]) == kind.sensors


@pytest.mark.parametrize("mode", PANDA.modes)
def test_each_control_mode_is_maniskills_own_and_its_labels_are_honest(mode, direct):
    made = direct("make", env_id="PickCube-v1", obs_mode="state_dict", control_mode=mode)
    with hylo_gym.make_native(PICK, control_mode=mode) as env:
        assert_equal_rollouts(env, TASK, direct, made, checks.wiggles(env, 10))
        semantics, start = env.spec().action.semantics, env.reset(episode(TASK)).state
        hold = np.zeros(env.spec().action.shape)
        if semantics.control_mode == "joint_pos":
            hold[:7] = start["joint_pos"]
        elif semantics.control_mode == "eef_abs_pose":
            hold[:6] = [*start["eef_pos"], *Rotation.from_quat(start["eef_quat"]).as_euler("XYZ")]
        held = step(env, hold, 10).observation.state
        assert held["joint_pos"] == pytest.approx(start["joint_pos"], abs=5e-3)
        checks.assert_gripper_is_honest(env, episode(TASK), hold)
        if semantics.control_mode.startswith("eef_delta"):
            checks.assert_hand_labels_are_honest(env, episode(TASK), share=0.1)
            return
        key = "eef_pos" if semantics.control_mode == "eef_abs_pose" else "joint_pos"
        for column, label in enumerate(semantics.dim_labels[:-1]):
            if not label.startswith("eef_rot"):  # whose Euler angles the hold has checked
                env.reset(episode(TASK))
                after = step(env, hold + 0.1 * (np.arange(len(hold)) == column), 3).observation
                moved = after.state[key] - start[key]
                assert moved[column % 7] > 0.9 * np.linalg.norm(moved), label


def pick(state):
    for aim, height, gripper, steps in (
        *(("object_pos", 0.06, 1, 8), ("object_pos", 0, 1, 8), ("object_pos", 0, -1, 4)),
        ("target_pos", 0, -1, 30),
    ):
        for _ in range(steps):
            way = (state[aim] + (0, 0, height) - state["eef_pos"]) / 0.1
            state = yield np.array([*way.clip(-1, 1), 0, 0, 0, gripper])


def test_a_script_succeeds_on_maniskills_own_step_again_and_again(env, direct):
    for seed in range(6):
        actions, results = checks.run_policy(env, env.reset(episode(TASK, seed)), pick)
        assert (results[-1].success, results[-1].terminated) == (True, True)
        direct("make", env_id="PickCube-v1", obs_mode="state_dict", control_mode="pd_ee_delta_pose")
        direct("start", seed=seed)
        theirs = direct("play", actions=actions)
        assert [(info["success"], reward) for _, reward, _, _, info in theirs] == [
            (result.success, result.reward) for result in results
        ]
    env.reset(episode(TASK, seed))
    play(env, actions[:22])
    grasp = env.snapshot()
    env.reset(episode(TASK))
    env.restore(grasp)
    assert_same(play(env, actions[22:]), [result.model_dump() for result in results[22:]])


@pytest.mark.parametrize(
    "check",
    [
        checks.assert_idling_is_truncated,
        functools.partial(checks.assert_upright, camera="base_camera"),
    ],
)
def test_the_spec_tells_the_truth(env, check):
    check(env, episode(TASK))


def test_frames_equal_maniskills_and_objects_become_privileged(direct):
    direct("make", env_id="StackCube-v1", obs_mode="rgb")
    direct("start", seed=2)
    cameras = dict.fromkeys(("base_camera", "hand_camera"), (128, 128))
    with gym.make("hylo/ManiSkill-StackCube-v0", cameras=cameras) as env:
        actions = checks.wiggles(env.unwrapped.native, 3)
        env.reset(seed=1)
        env.step(actions[0])
        env.reset(seed=2)
        ours = [env.step(action) for action in actions][-1][0]
        theirs = direct("play", actions=actions)[-1][0]["sensor_data"]
        for camera in cameras:
            assert_same(ours[camera], theirs[camera]["rgb"][0])
            assert_same(ours[camera], env.unwrapped.native.render(camera, width=128, height=128))
        assert "cubeA_pos" in env.unwrapped.native.privileged_state().keys() - ours.keys()


def test_a_failure_terminates_with_a_reason():
    with gym.make("hylo/ManiSkill-CartpoleBalance-v0") as env:
        env.reset(seed=0)
        results = play(env.unwrapped.native, np.ones((200, 1)))
    assert (results[-1]["terminated"], results[-1]["success"]) == (True, None)
    assert results[-1]["info"]["fail_reason"] == "fail"


def test_a_gpu_batch_declares_less_and_needs_cuda():
    keywords = {"sim_backend": "physx_cuda", "runtime_variables": {"CUDA_VISIBLE_DEVICES": ""}}
    with contextlib.closing(hylo_gym.make_native(PICK, 4, **keywords)) as batch:
        declared = batch.spec().capabilities
        assert (declared.seedable, declared.snapshot, declared.batch_size) == (False, False, 4)
        with pytest.raises(ConfigError, match="needs CUDA"):
            batch.reset_batch([episode(TASK)] * 4)


def test_a_missing_driver_or_package_is_named():
    env = hylo_gym.make_native(PICK, runtime_variables={"VK_ICD_FILENAMES": "none"})
    with env, pytest.raises(MissingDependencyError, match="needs Vulkan"):
        env.reset(episode(TASK))
    with pytest.raises(MissingDependencyError, match="has no mani_skill"):
        hylo_gym.make_native(PICK, runtime=sys.executable)


def test_a_partial_reset_seeds_its_own_rows_and_leaves_the_others_generators():
    here = Path(__file__)
    folders = os.pathsep.join([str(here.parents[3]), str(here.parents[3] / "envs")])
    command = [runtimes.find("maniskill").python, here.with_name("partial_maniskill.py")]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": folders}, check=True)
