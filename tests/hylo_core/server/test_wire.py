"""What a well-behaved client sees, on both transports."""

import json
import math

import numpy as np
import pytest

import hylo_gym
from hylo_core import Action, TaskInstance
from hylo_core.batch.task_array import TaskArray
from hylo_core.formats import codec
from hylo_core.server import columns
from tests.hylo_core.server.plain_client import Pipes, array, values
from tests.hylo_core.server.servers import POINT, ask_binary, ask_text, serving, task_on
from tests.rollouts import assert_same, random_actions, task_of

OBSERVATION = {"state", "images", "instruction", "time", "extra"}


def test_a_standard_library_client_plays_an_episode(point):
    assert json.loads(point.hello)["hello"] == "hylo.envserver/v0.1"
    spec = {"id": "mine", "version": "1", "instruction": "Reach.", "params": {"goal": [0.5, 0.5]}}
    state = point.call("reset", task={"spec": spec, "seed": 2**64 - 1})["state"]
    for _ in range(200):
        way = zip(values(state["goal"]), values(state["pos"]), strict=True)
        action = {"data": array([5 * (goal - pos) for goal, pos in way]), "meta": {}}
        result = point.call("step", action=action)
        state = result["observation"]["state"]
        if result["terminated"]:
            break
    assert result["success"] is True
    assert math.dist(values(state["pos"]), (0.5, 0.5)) < 0.05


def test_messages_have_the_fields_of_the_specification_and_no_others(point):
    spec = point.call("spec")
    assert spec.keys() == {"name", "version", "observation", "action", "control_hz", "capabilities"}
    assert spec["observation"].keys() == {"state", "cameras", "units", "has_instruction"}
    assert spec["action"].keys() == {"shape", "low", "high", "semantics", "dtype"}
    semantics = "control_mode frame rotation_repr gripper dim_labels max_step"
    assert spec["action"]["semantics"].keys() == set(semantics.split())
    able = "seedable snapshot render privileged_state batch_size self_paced real_robot"
    assert spec["capabilities"].keys() == set(able.split())
    assert point.call("reset", task=task_on(point)).keys() == OBSERVATION
    result = point.call("step", action={"data": array([0, 0])})
    assert result.keys() == {"observation", "reward", "terminated", "truncated", "success", "info"}
    assert result["observation"].keys() == OBSERVATION
    assert result["observation"]["state"]["pos"].keys() == {"__nd__", "dtype", "shape", "b64"}
    assert point.ask("fly").keys() == {"id", "ok", "error", "traceback"}


def test_infinite_bounds_survive(unruly):
    space = unruly.call("spec")["action"]
    assert (space["low"], space["high"]) == ([-math.inf], [math.inf])


def test_a_simulator_neither_writes_to_the_stream_nor_reads_it(unruly):
    assert json.loads(unruly.hello)["hello"]
    reset = json.dumps({"id": 1, "method": "reset", "args": {"task": task_on(unruly)}})
    step = json.dumps({"id": 2, "method": "step", "args": {"action": {"data": [1]}}})
    for request in (reset, step + " " * 20_000):  # more than the server reads ahead
        unruly.send(request)
    assert json.loads(unruly.receive())["result"]["extra"]["heard"] == ""
    assert json.loads(unruly.receive())["ok"]
    stderr = (unruly.process.folder / "stderr").read_text()
    for source in ("Python", "the first stdout", "C", "a subprocess"):
        assert f"noise from {source}" in stderr


def test_the_extensions_for_one_environment_equal_the_same_calls_in_process(point):
    extensions = ["tasks", "details", "snapshot", "render", "batch", "binary"]
    assert json.loads(point.hello)["extensions"] == extensions
    assert point.call("tasks") == [task.model_dump(mode="json") for task in hylo_gym.tasks(POINT)]
    task, action = task_on(point), Action(data=[1.0, -0.5])
    with hylo_gym.make_native(POINT) as env:
        assert type(env.details())(**point.call("details")) == env.details()
        assert point.call("reset", task=task) == env.reset(TaskInstance(**task)).model_dump(
            mode="json"
        )
        assert ask_text(point, "snapshot") == env.snapshot()
        first = point.call("step", action=action.model_dump(mode="json"))
        env.step(action)
        assert_same(ask_text(point, "privileged_state"), env.privileged_state())
        frame = ask_text(point, "render", camera="top", width=16, height=8)
        assert_same(frame, env.render("top", width=16, height=8))
        env.reset(TaskInstance(**task))
        assert ask_text(point, "restore", blob=env.snapshot()) is None
        assert point.call("step", action=action.model_dump(mode="json")) == first


@pytest.mark.parametrize("ask", [ask_text, ask_binary])
def test_the_batch_extension_equals_a_batch_in_process(point, ask):
    keywords, slots = {"cameras": {"top": [8, 12]}}, np.arange(3)
    batch = hylo_gym.make_native(POINT, 3, **keywords)
    opened = ask(point, "open", batch_size=3, keywords=keywords)
    assert opened["spec"] == batch.spec().model_dump(mode="json")
    assert ask(point, "fingerprint") == {"fingerprint": batch.simulator.fingerprint()}
    assert ask(point, "check_task", spec=opened["tasks"][0]) == {}
    tasks = TaskArray.of([task_of(POINT, seed) for seed in (1, 2, 2**64 - 1)])
    start = ask(point, "reset_batch", slots=slots, **columns.of_tasks(tasks))
    assert_same(start, columns.of_observation(batch.reset_batch(tasks)))
    states = ask(point, "snapshot_batch", slots=slots)["states"]

    actions = random_actions(POINT, 3)
    first = ask(point, "step_batch", actions=actions)
    assert_same(first, columns.of_result(batch.step_batch(actions)))
    frames = ask(point, "render_batch", slots=[2], camera="top", width=12, height=8)["frames"]
    assert_same(frames, first["images/top"][2:])
    privileged = {f"privileged/{key}": value for key, value in batch.privileged_state().items()}
    assert_same(ask(point, "privileged_state_batch"), privileged)

    restored = ask(point, "restore_batch", slots=None, states=states)
    assert_same(restored["state"], start["state"])
    held = ask(point, "step_batch", actions=actions, moving=slots == 1, images=False)
    assert_same(held["state"], np.where((slots == 1)[:, None], first["state"], start["state"]))
    assert "images/top" not in held
    batch.close()


def test_close_answers_null_and_ends_a_server_on_stdio(tmp_path):
    with serving(tmp_path, POINT) as process:
        client = Pipes(process)
        assert client.call("close") is None
        assert client.receive() is None
        assert process.wait(10) == 0


def test_a_request_may_leave_out_its_id_and_arguments(point):
    reply = json.loads(point.exchange('{"method": "spec"}'))
    assert (reply["id"], reply["ok"]) == (None, True)
    assert codec.unpack(point.exchange(codec.pack({"method": "open"})))["spec"] == reply["result"]
