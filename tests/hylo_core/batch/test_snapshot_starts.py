"""Tasks that start from a snapshot's file."""

import contextlib
import json
from pathlib import Path

import pytest

import hylo_gym
from hylo_core import SnapshotInit, TaskError
from hylo_core.server.dispatcher import Dispatcher
from hylo_gym.registry.entries import resolve
from tests.rollouts import REACH, assert_same, flat, play, random_actions, task_of

FILE = Path("a start.snapshot")


@pytest.fixture
def sequel():
    """Save step 5 of an episode. Return the results of that step and of those after it."""
    with hylo_gym.make_native(REACH, cameras={"top": (8, 8)}) as env:
        env.reset(task_of(REACH, 3, "heldout"))
        actions = random_actions(REACH, 12)
        past = play(env, actions[:5])
        FILE.write_bytes(env.snapshot())
        return actions[5:], past[-1], play(env, actions[5:])


def from_file(uri=str(FILE), **changes):
    return task_of(REACH, 99, init=SnapshotInit(uri=uri), **changes)


@pytest.mark.parametrize("keywords", [{}, {"workers": 1}])
def test_it_goes_on_from_there_with_a_horizon_of_its_own(sequel, keywords):
    actions, saved, expected = sequel
    with hylo_gym.make_native(REACH, cameras={"top": (8, 8)}, **keywords) as env:
        first = env.reset(from_file(FILE.absolute().as_uri(), max_steps=4))
        extra = {"distance": saved["info"]["distance"]}
        assert_same(first.model_dump(), saved["observation"] | {"extra": extra})
        later = env.snapshot()
        FILE.unlink()
        for _ in range(2):
            assert_same(play(env, actions), [*expected[:3], expected[3] | {"truncated": True}])
            env.restore(later)


def test_it_shares_a_reset_with_other_tasks(sequel):
    with (
        contextlib.closing(hylo_gym.make_native(REACH, 3)) as batch,
        hylo_gym.make_native(REACH) as env,
    ):
        rows = batch.reset_batch([task_of(REACH), from_file()], [0, 2]).state
        assert_same(rows.flat[0], flat(env.reset(task_of(REACH))))
        assert_same(rows["joint_pos"][1], sequel[1]["observation"]["state"]["joint_pos"])


@pytest.mark.parametrize(
    ("id_", "changes", "message"),
    [
        (REACH, {"uri": "missing"}, "can't start from missing"),
        (REACH, {"uri": __file__}, "not a snapshot"),
        (REACH, {"uri": "s3://bucket/start"}, "init kind 'snapshot'"),
        (REACH, {"params": {"target": [0.3, 0.3]}}, "taken with the params"),
        ("hylo/PointReach-v0", {}, "is of mujoco.planar_reach"),
    ],
)
@pytest.mark.usefixtures("sequel")
def test_a_start_that_cannot_be_honoured_is_refused(id_, changes, message):
    with hylo_gym.make_native(id_) as env, pytest.raises(TaskError, match=message):
        env.reset(from_file(**changes))


@pytest.mark.usefixtures("sequel")
def test_a_server_opens_no_file_for_a_client():
    request = {"id": 1, "method": "reset", "args": {"task": from_file().model_dump(mode="json")}}
    with contextlib.closing(Dispatcher(resolve(REACH).factory, {})) as server:
        assert "opens no path" in json.loads(server.answer(json.dumps(request)))["error"]
