"""Our client, with servers that lack our extensions."""

import json
import sys
import threading
from contextlib import closing

import gymnasium as gym
import numpy as np
import psutil
import pytest
from websockets.sync.server import serve

import hylo_core as hylo
import hylo_gym
from hylo_core.remote import clients
from hylo_core.server.wire import PROTOCOL
from tests.hylo_core.remote import plain_server
from tests.hylo_core.remote.test_same_bytes_elsewhere import POINT, native_story
from tests.rollouts import assert_same, play
from tests.test_docs import run_own_example

COMMAND = [sys.executable, plain_server.__file__, PROTOCOL]
TASK = hylo.TaskSpec(id="plain/walk", version="1", instruction="Walk.", max_steps=3)


@pytest.fixture(params=["stdio", "websocket"])
def place(request):
    def handle(connection):
        connection.send(json.dumps({"hello": PROTOCOL}))
        env = plain_server.Line()
        for text in connection:
            connection.send(plain_server.answer(env, text))

    if request.param == "stdio":
        yield {"command": COMMAND}
        return
    with serve(handle, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever).start()
        yield {"url": f"ws://127.0.0.1:{server.socket.getsockname()[1]}"}


def test_the_client_adds_the_rules_and_claims_only_what_it_can_use(place):
    with hylo_gym.make_native(**place) as env:
        assert env.spec().capabilities == hylo.EnvCapabilities(privileged_state=True)
        assert env.reset(hylo.TaskInstance(spec=TASK, seed=2**64 - 1)).state["x"] == [5]
        results = play(env, [[-9], [20], [0], [0]])
        assert [result["observation"]["state"]["x"] for result in results] == [4, 24, 24]
        assert [result["truncated"] for result in results] == [False, False, True]
        assert (results[0]["reward"], results[0]["success"]) == (None, None)
        assert env.privileged_state()["twice"] == [48]
        with pytest.raises(hylo.CapabilityError):
            env.snapshot()
        env.reset(hylo.TaskInstance(spec=TASK, seed=0))
        with pytest.raises(hylo.EnvironmentFault, match="off the end"):
            play(env, [[200]])


def test_a_vector_env_has_a_connection_for_each_slot(place):
    hylo_gym.register("plain.line", ids={"plain/Line-v0": TASK}, **place)
    with closing(gym.make_vec("plain/Line-v0", 3, workers=2)) as envs:
        assert envs.reset(seed=1)[0].tolist() == [[1], [2], [3]]
        assert envs.step(np.array([[1], [2], [3]]))[0].tolist() == [[2], [4], [6]]


def test_a_plain_server_is_recovered_too():
    with hylo_gym.make_native(command=COMMAND) as env:
        env.reset(hylo.TaskInstance(spec=TASK, seed=1))
        play(env, [[2]])
        next(c for c in psutil.Process().children() if PROTOCOL in c.cmdline()).kill()
        with pytest.warns(hylo.RecoveryWarning):
            assert play(env, [[4]])[0]["observation"]["state"]["x"] == [7]


def test_the_extensions_for_one_env_are_used_without_the_batch(monkeypatch):
    read = clients._read_hello
    monkeypatch.setattr(clients, "_read_hello", lambda *link: read(*link) - {"batch"})
    there, here = native_story(POINT, workers=1), native_story(POINT)
    del there[3], here[3]  # the snapshot, which here wraps the server's
    here[1] = here[1].model_copy(update={"saves": "bytes"})  # only a batch's arrays are in reach
    assert_same(there, here)


def test_keywords_are_refused_and_not_dropped():
    with pytest.raises(hylo.ConfigError, match="cameras"):
        hylo_gym.make_native(command=COMMAND, cameras={"top": (8, 8)})


@pytest.mark.parametrize(
    ("command", "said"),
    [([*COMMAND[:2], "hylo.envserver/v9"], "v9"), ([sys.executable, "-c", "print('hi')"], "hi")],
)
def test_a_wrong_hello_names_both_versions(command, said):
    with pytest.raises(hylo.EnvironmentFault, match=f"{said}.*{PROTOCOL}"):
        hylo_gym.make_native(command=command)


@pytest.mark.parametrize("place", ["websocket"], indirect=True)
def test_the_documented_client(place):
    task = hylo.TaskSpec(id="line", version="1", instruction="Go.", max_steps=2)
    example = run_own_example("remote.md", task_spec=task, **place)
    with example.native, gym.make("lab/Arm-v0") as env:
        assert example.native.spec().name == "plain.line"
        assert env.reset(seed=3)[0] == [3]
