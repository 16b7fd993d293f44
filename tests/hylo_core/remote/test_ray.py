"""engine="ray", on a real cluster of two nodes on this machine."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import psutil
import pytest

import hylo_gym
from benchmarks.ray_cluster import add_node, local_cluster
from hylo_core import ConfigError, EnvironmentFault
from hylo_core.batch.cores import CORES_VARIABLE
from hylo_core.protocol.errors import RecoveryWarning
from hylo_core.remote import ray_link
from tests.rollouts import REACH, assert_same, play, random_actions, task_of
from tests.test_docs import examples
from tests.toys import COUNTER
from tests.verdicts import assert_conforms

pytestmark = [pytest.mark.slow, pytest.mark.needs("ray")]

ROOT = Path(__file__).parents[3]
SEED = 2**64 - 9
BOTH_WAYS = pytest.mark.parametrize("ray_socket", [True, False], ids=["socket", "calls"])


@pytest.fixture(scope="module")
def cluster():
    prompt_checks = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)  # for the toys
        with local_cluster(num_cpus=2, _system_config=prompt_checks) as cluster:
            add_node(cluster, num_cpus=2)
            yield cluster


@pytest.fixture(autouse=True)
def _nothing_left_behind(cluster):
    yield
    wait_until(lambda: not actors())


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def actors(node=None):
    """Return the processes of our actors, on one node or on all."""
    root = psutil.Process(node.all_processes["raylet"][0].process.pid if node else None)
    found = []
    for process in root.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if "".join(process.cmdline()).startswith("ray::HyloWorker"):
                found.append(process)
    return found


def uses_socket(actor):
    return actor.cmdline()[0].strip().endswith(".relay")  # Ray's title names the running method


def vector_run(disturb=lambda: None, **keywords):
    with closing(gym.make_vec(REACH, 5, max_episode_steps=9, **keywords)) as envs:
        results = [envs.reset(seed=SEED)]
        for step, actions in enumerate(random_actions(REACH, 24, 5)):
            if step == 14:
                disturb()
            results.append(envs.step(actions))
        return results


@BOTH_WAYS
def test_a_vector_env_with_images_equals_in_process(cluster, ray_socket):
    def look():
        (here,), (there,) = map(actors, cluster.list_all_nodes())
        assert uses_socket(here) == uses_socket(there) == ray_socket

    keywords = {"cameras": {"top": (200, 300)}}  # more than Ray sends inline
    on_ray = vector_run(look, engine="ray", workers=2, ray_socket=ray_socket, **keywords)
    assert_same(on_ray, vector_run(**keywords))


def test_a_native_env_in_a_runtime_equals_in_process():
    task, actions = task_of(REACH, SEED), random_actions(REACH, 30)
    place = {"engine": "ray", "runtime": sys.executable, "ray_options": {"num_cpus": 2}}
    with hylo_gym.make_native(REACH, **place) as there, hylo_gym.make_native(REACH) as here:
        assert_same(*((env.reset(task).model_dump(), play(env, actions)) for env in (there, here)))
        ((server,),) = (actor.children() for actor in actors())
        assert json.loads(server.cmdline()[-1])["lent"]
        assert server.environ()[CORES_VARIABLE] == "2"
        there.close()  # and again, on leaving the block
    assert not is_running(server)


def test_a_vec_env_equals_in_process():
    def run(**place):
        venv = hylo_gym.sb3.make_vec_env(REACH, 3, seed=5, max_episode_steps=9, **place)
        with closing(venv):
            first, steps = venv.reset(), [*map(venv.step, random_actions(REACH, 20, 3))]
        for info in (info for step in steps for info in step[3]):
            info.get("episode", {}).pop("t", None)  # wall-clock time
        return first, steps

    assert_same(run(engine="ray"), run())


def test_the_conformance_kit_passes_through():
    assert_conforms(REACH, engine="ray")


@BOTH_WAYS
def test_a_killed_actor_changes_nothing(ray_socket):
    with pytest.warns(RecoveryWarning, match="lost its Ray actor"):
        disturbed = vector_run(lambda: actors()[0].kill(), engine="ray", ray_socket=ray_socket)
    assert_same(disturbed, vector_run())


@BOTH_WAYS
def test_a_hung_server_changes_nothing(ray_socket):
    servers = []

    def hang():
        servers.extend(actors()[0].children())
        servers[0].suspend()

    with pytest.warns(RecoveryWarning, match="gave no answer in 1 s"):
        disturbed = vector_run(hang, engine="ray", ray_socket=ray_socket, worker_timeout=1)
    assert_same(disturbed, vector_run())
    assert not is_running(servers[0])


def test_a_lost_node_changes_nothing(cluster):
    (node,) = cluster.worker_nodes
    with contextlib.ExitStack() as afterwards:

        def lose_node():
            (actor,) = actors(node)
            for process in (actor, *actor.children()):
                process.suspend()  # like a machine without power, it closes no socket
                afterwards.callback(lambda each=process: is_running(each) and each.kill())
            cluster.remove_node(node, allow_graceful=False)
            afterwards.callback(add_node, cluster, num_cpus=2)

        with pytest.warns(RecoveryWarning, match="lost its Ray actor.*node"):
            disturbed = vector_run(lose_node, engine="ray", workers=2)
    assert_same(disturbed, vector_run())


def test_a_server_that_cannot_start_gives_its_exit_code_and_stderr(tmp_path):
    (tmp_path / "broken.py").write_text("import os\ndef Env(): print('no licence'); os._exit(7)")
    with pytest.raises(EnvironmentFault, match=r"(?s)exit code 7.*no licence"):
        hylo_gym.make_native("broken.py:Env", engine="ray")


@pytest.mark.parametrize("has_port", [False, True], ids=["closed port", "wrong token"])
def test_without_a_direct_connection_messages_go_as_calls(monkeypatch, has_port):
    def connect(address, timeout):
        if not has_port:
            raise TimeoutError
        connection = real_connect(address, timeout)
        connection.sendall(b"0" * 64)
        return connection

    real_connect = socket.create_connection
    monkeypatch.setattr(ray_link.socket, "create_connection", connect)
    with hylo_gym.make_native(COUNTER, engine="ray") as env:
        assert env.reset(task_of(COUNTER, 7)).extra == {"seed": 7}
        assert not uses_socket(*actors())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"workers": 5}, "5 worker.* 1 CPU each: its nodes have room for 4"),
        ({"ray_options": {"num_cpus": 3}}, "room for 0"),
        ({"ray_options": {"num_gpus": 1}}, "1 GPU each"),
        ({"ray_options": {"resources": {"arm": 1}}}, "1 arm each"),
        ({"ray_options": {"num_cpu": 1}}, "ray_options: .*num_cpu"),
        ({"ray_options": {"lifetime": "detached"}}, "can't set lifetime"),
        ({"runtime": "/no/such/python"}, "On the Ray node .* no Python interpreter"),
    ],
)
def test_what_cannot_run_is_refused(keywords, message):
    with pytest.raises(ConfigError, match=message):
        hylo_gym.make_native(COUNTER, 8, engine="ray", **keywords)


def test_a_pool_is_refused_while_another_holds_the_room():
    with (
        hylo_gym.make_native(COUNTER, engine="ray"),
        pytest.raises(ConfigError, match="other work leaves room for 3"),
    ):
        hylo_gym.make_native(COUNTER, 4, engine="ray", workers=4)


@contextlib.contextmanager
def client(cluster, script):
    """Run a script as a second driver. `ray.init(address="auto")` never starts a cluster."""
    with subprocess.Popen(
        [sys.executable, "-c", script],
        env={**os.environ, "RAY_ADDRESS": cluster.address},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_example_runs_and_closing_after_shutdown_starts_no_cluster(cluster):
    (example,) = examples(ROOT / "docs/ray.md", "py")
    script = f"""{example}
import os, pytest
ray.init = lambda: os._exit(3)
ray._private.auto_init_hook.enable_auto_connect = True  # as it is for users
env = hylo_gym.make_native({COUNTER!r}, engine="ray")
ray.shutdown()
env.close()
env.close()
with pytest.raises(ValueError, match="Call ray.init"):
    hylo_gym.make_native({COUNTER!r}, engine="ray")
"""
    with client(cluster, script) as process:
        assert process.wait(120) == 0


def test_a_killed_client_leaves_no_actor_and_no_server(cluster):
    script = f"""
import time, ray, hylo_gym
ray.init(address="auto", log_to_driver=False)
env = hylo_gym.make_native({COUNTER!r}, engine="ray")
print("ready", flush=True)
time.sleep(120)
"""
    with client(cluster, script) as process:
        assert process.stdout.readline() == "ready\n"
        (actor,) = actors()
        (server,) = actor.children()
        server.suspend()  # so that it can't leave by itself
    wait_until(lambda: not is_running(actor) and not is_running(server))
