"""What every adapter must show."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hylo_core
import hylo_envs
from benchmarks.in_runtime import Direct
from hylo_core import Action, TaskInstance
from hylo_core.conformance.report import ConformanceReport
from hylo_core.conformance.runner import RULES
from hylo_core.formats import codec
from hylo_core.formats.snapshots import Snapshot
from hylo_core.protocol.action_formats import GRIPPERS
from hylo_core.server import runtimes
from hylo_gym.registry import entries as registry

_ALL_BUT_THOSE_WITH_TESTS_OF_THEIR_OWN = set(RULES) - {"success", "sim_errors", "action_meaning"}
_CHECK = """
import json, pathlib, sys
from hylo_core import TaskSpec, conformance
factory, tasks, keywords = json.loads(sys.argv[1])
report = conformance.check(factory, [TaskSpec(**task) for task in tasks], **keywords)
pathlib.Path("report.json").write_text(report.model_dump_json())
"""


def direct_fixture(name):
    @pytest.fixture(scope="module")
    def direct():
        with contextlib.closing(Direct(name)) as simulator:
            yield simulator

    return direct


def episode(spec, seed=0, **changes):
    return TaskInstance(spec=spec.model_copy(update=changes), seed=seed, episode_index=seed)


def wiggles(env, steps, seed=0):
    space = env.spec().action
    low, high = np.maximum(space.low, -1), np.minimum(space.high, 1)
    return np.random.default_rng(seed).uniform(low, high, (steps, len(low)))


def step(env, action, times=1):
    return [env.step(Action(data=np.asarray(action, float))) for _ in range(times)][-1]


def run_policy(env, observation, policy):
    """Play a generator of actions until success. Return the actions, and each step's result."""
    actions, results, plan, seen = [], [], policy(observation.state), None
    with contextlib.suppress(StopIteration):
        while not (results and (results[-1].terminated or results[-1].truncated)):
            actions.append(plan.send(seen))
            results.append(step(env, actions[-1]))
            seen = results[-1].observation.state
    return np.array(actions), results


def assert_conforms(name, tasks, tested=_ALL_BUT_THOSE_WITH_TESTS_OF_THEIR_OWN, **keywords):
    """Inside the runtime, where the kit can see what `spec()` builds."""
    entry = registry.names[name]
    runtime = runtimes.find(entry.keywords["default_runtime"])
    own = {key: value for key, value in entry.keywords.items() if key != "default_runtime"}
    folders = os.pathsep.join(
        str(Path(each.__file__).parents[1]) for each in (hylo_core, hylo_envs)
    )
    arguments = [entry.factory, [task.model_dump(mode="json") for task in tasks], own | keywords]
    subprocess.run(
        [runtime.python, "-c", _CHECK, json.dumps(arguments)],
        env=os.environ | runtime.variables | {"PYTHONPATH": folders},
        check=True,
    )
    report = ConformanceReport.model_validate_json(Path("report.json").read_text())
    assert report.ok, str(report)
    assert {each.rule for each in report.findings if each.status == "passed"} >= set(tested)


def assert_idling_is_truncated(env, task):
    env.reset(task)
    last = step(env, np.zeros(env.spec().action.shape), task.spec.max_steps)
    assert (last.truncated, last.terminated, last.success) == (True, False, False)
    assert last.info["sim_error"] == ""


def assert_hand_labels_are_honest(env, task, share=0.3):
    """Each `eef_` label alone moves the hand along or about its axis, by the sign of max_step."""
    space = env.spec().action

    def motion(column, value):
        action = np.zeros(space.shape)
        action[column] = value
        before, after = env.reset(task).state, step(env, action, 3).observation.state
        turn = Rotation.from_quat(after["eef_quat"]) * Rotation.from_quat(before["eef_quat"]).inv()
        return {"eef_pos": after["eef_pos"] - before["eef_pos"], "eef_rot": turn.as_rotvec()}

    labels = [label for label in space.semantics.dim_labels if label.startswith("eef_")]
    for label in labels:
        column, (part, axis) = space.semantics.dim_labels.index(label), label.split("/")
        moved = (motion(column, share)[part] - motion(column, -share)[part]) / 2
        along = moved["xyz".index(axis)]
        assert abs(along) > 0.9 * np.linalg.norm(moved), label
        assert 0.1 < along / (3 * share * space.semantics.max_step[column]) < 1.05, label
    assert len(labels) in (3, 6)


def assert_gripper_is_honest(env, task, hold=None):
    semantics = env.spec().action.semantics
    gripper, column = GRIPPERS[semantics.gripper], semantics.dim_labels.index("gripper")
    env.reset(task)
    action = np.zeros(env.spec().action.shape) if hold is None else np.array(hold)
    for command, opening in ((gripper.closed, 0), (gripper.open, 1)):
        action[column] = command
        assert step(env, action, 20).observation.state["gripper"] == pytest.approx(
            opening, abs=0.05
        )


def assert_upright(env, task, camera):
    """From a camera that faces the robot, raising the hand shows higher, and +y to the right."""
    labels = env.spec().action.semantics.dim_labels

    def frame(label, value):
        env.reset(task)
        step(env, value * (np.array(labels) == label), 12)
        return env.render(camera, width=96, height=96).astype(int)

    def centre_of_change(label, value):
        return np.argwhere(np.abs(frame(label, value) - still).max(axis=2) > 40).mean(axis=0)

    still = frame("", 0)
    assert centre_of_change("eef_pos/y", 1)[1] > centre_of_change("eef_pos/y", -1)[1] + 3
    assert centre_of_change("eef_pos/z", 1)[0] < centre_of_change("eef_pos/z", -0.5)[0] - 1


def assert_divergence_is_reported(env, task):
    """For robosuite's family, whose snapshots let us plant a wild velocity."""
    for _ in range(2):
        before = env.reset(task)
        snapshot = Snapshot.from_bytes(env.snapshot())
        blob, latest = codec.unpack(snapshot.simulator)
        inner = codec.unpack(blob)
        inner[0]["values"][4][-1] = 1e12  # qvel
        wild = codec.pack([codec.pack(inner), latest])
        env.restore(snapshot.model_copy(update={"simulator": wild}).to_bytes())
        result = step(env, np.zeros(env.spec().action.shape))
        assert (result.truncated, result.terminated, result.success) == (True, False, False)
        assert "BADQVEL" in result.info["sim_error"]
        assert (result.observation.state["joint_pos"] == before.state["joint_pos"]).all()
