import functools
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hylo_gym
from hylo_core import SnapshotInit
from tests.hylo_envs.upstream import checks
from tests.hylo_envs.upstream.checks import episode, step
from tests.rollouts import UPSTREAM_IDS, assert_same, play

pytestmark = pytest.mark.upstream
direct = checks.direct_fixture("robosuite")
LIFT = "robosuite.lift"
OMRON_ORDER = [0, 1, 2, 3, 4, 5, 10, 7, 8, 9, 6, 11]  # arm, torso, base, gripper, mode


@functools.cache
def task_of(name):
    return hylo_gym.tasks(name)[0]


@pytest.fixture(scope="module", params=["Panda", "PandaOmron"])
def env(request):
    with hylo_gym.make_native(LIFT, robot=request.param) as made:
        yield made


def test_it_conforms():
    checks.assert_conforms(LIFT, [task_of(LIFT)], robot="PandaOmron")


@pytest.mark.parametrize("id_", [id_ for id_ in UPSTREAM_IDS if "Robosuite" in id_])
def test_a_used_env_equals_a_new_robosuite_with_that_seed(id_, direct):
    with gym.make(id_) as made:
        env, task = made.unwrapped.native, made.unwrapped.description.tasks[0]
        assert made.spec.max_episode_steps == task.max_steps
        actions = checks.wiggles(env, 15)
        env.reset(episode(task, 1))
        play(env, actions)
        env.reset(episode(task, 2**40))
        ours = play(env, actions)
    direct("make", task=id_.split("-")[1], seed=2**40)
    base, theirs = direct("start")["base"], direct("play", actions=actions)
    for one, (other, reward, success) in zip(ours, theirs, strict=True):
        assert_same(one["observation"]["state"]["joint_pos"], other["robot0_joint_pos"])
        assert (one["reward"], one["success"]) == (reward, success)
    points = [value - base for key, value in other.items() if np.shape(value) == (3,)]
    for key, value in one["observation"]["state"].items():
        assert value.any() or key.endswith("qpos"), key
        if value.shape == (3,):
            assert any((value == point).all() for point in points), key


def test_the_mobile_robot_and_its_frames_equal_robosuites(direct):
    with hylo_gym.make_native(LIFT, robot="PandaOmron", cameras={"agentview": (96, 96)}) as env:
        actions = checks.wiggles(env, 8)
        env.reset(episode(task_of(LIFT), 3))
        ours, cube = play(env, actions)[-1]["observation"], env.privileged_state()["object_pos"]
    direct("make", task="Lift", robot="PandaOmron", seed=3, side=96)
    direct("start")
    theirs, state = direct("play", actions=actions[:, OMRON_ORDER])[-1][0], ours["state"]
    assert_same(state["joint_pos"], theirs["robot0_joint_pos"])
    assert_same(ours["images"]["agentview"], theirs["agentview_image"][::-1])
    assert state["eef_pos"] == pytest.approx(theirs["robot0_base_to_eef_pos"], abs=1e-12)
    assert abs(state["eef_quat"] @ theirs["robot0_base_to_eef_quat"]) == pytest.approx(1, abs=1e-6)
    in_the_world = Rotation.from_quat(state["base_quat"]).apply(cube) + state["base_pos"]
    assert in_the_world == pytest.approx(theirs["cube_pos"], abs=1e-12)
    assert "object_pos" not in state  # with cameras, it is privileged


def lift(size):
    def policy(state):
        for height, gripper, steps in ((0.08, -1, 20), (0, -1, 20), (0, 1, 10), (0.2, 1, 20)):
            for _ in range(steps):
                way = (state["object_pos"] + (0, 0, height) - state["eef_pos"]) / 0.05
                state = yield np.array([*way.clip(-1, 1), 0, 0, 0, gripper, 0, 0, 0, 0, -1][:size])

    return policy


def test_a_script_succeeds_on_robosuites_own_step_and_a_task_starts_from_its_grasp(env, direct):
    task, (size,) = episode(task_of(LIFT), 4), env.spec().action.shape
    actions, results = checks.run_policy(env, env.reset(task), lift(size))
    assert (results[-1].success, results[-1].terminated) == (True, True)
    direct("make", task="Lift", robot={7: "Panda", 12: "PandaOmron"}[size], seed=4)
    direct("start")
    theirs = direct("play", actions=actions[:, OMRON_ORDER] if size == 12 else actions)
    assert [success for *_, success in theirs] == [result.success for result in results]
    env.reset(task)
    play(env, actions[:50])
    (file := Path("grasp").absolute()).write_bytes(env.snapshot())
    first = env.reset(episode(task.spec, 99, init=SnapshotInit(uri=file.as_uri()), max_steps=30))
    assert_same(first.state, results[49].observation.state)
    assert_same(play(env, actions[50:]), [result.model_dump() for result in results[50:]])


@pytest.mark.parametrize(
    "check",
    [
        checks.assert_hand_labels_are_honest,
        checks.assert_gripper_is_honest,
        functools.partial(checks.assert_upright, camera="frontview"),
        checks.assert_divergence_is_reported,
        checks.assert_idling_is_truncated,
    ],
)
def test_the_spec_tells_the_truth(env, check):
    check(env, episode(task_of(LIFT)))
    assert not list(Path().iterdir())


def test_a_snapshot_at_any_step_continues_exactly(env):
    actions = checks.wiggles(env, 9)
    env.reset(episode(task_of(LIFT)))
    snapshots, results = zip(
        *((env.snapshot(), *play(env, [each])) for each in actions), strict=True
    )
    for start, snapshot in enumerate(snapshots):
        env.restore(snapshot)
        assert_same(play(env, actions[start:]), list(results[start:]))


def test_each_component_of_the_mobile_robot_moves_alone():
    with hylo_gym.make_native(LIFT, robot="PandaOmron") as env:
        labels = env.spec().action.semantics.dim_labels

        def motion(label, value):
            before = env.reset(episode(task_of(LIFT))).state
            step(env, np.zeros(12))  # or robosuite's first goal in base mode is in the wrong frame
            action = value * (np.array(labels) == label) + (np.array(labels) == "base/mode")
            after = step(env, action, 6).observation.state
            change = {key: after[key] - before[key] for key in after}
            x, y, z = change["base_pos"]
            yaw = Rotation.from_quat(after["base_quat"]).as_rotvec()[2]
            return {"base/x": x, "base/y": y, "base/yaw": yaw, "torso/z": z}

        for label, sign in (("base/x", -1), ("base/y", 1), ("base/yaw", 1), ("torso/z", 1)):
            moved = motion(label, sign)
            assert sign * moved.pop(label) > max(0.02, 3 * max(map(abs, moved.values()))), label
