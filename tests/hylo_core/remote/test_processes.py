"""No child outlives its client, and a client never waits for one that is stuck."""

import gc
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import psutil
import pytest

import hylo_gym
from hylo_core import EnvironmentFault
from tests.hylo_core.remote.servers import FRAGILE, are_gone, child_servers, python
from tests.rollouts import POSIX, play, task_of

HANG = f"""
import hylo_gym
from tests.rollouts import task_of
batch = hylo_gym.make_native("{FRAGILE}", 2, workers=2, log="calls")
batch.reset_batch([task_of("{FRAGILE}")] * 2)
batch.step_batch([[-0.25], [0]])
"""


@POSIX
@pytest.mark.parametrize("how", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_ending_the_client_ends_a_hung_worker_and_its_descendants_promptly(how):
    Path("calls").touch()
    with python("-c", HANG, stderr=subprocess.DEVNULL) as client:
        while "hanging" not in Path("calls").read_text():
            assert client.poll() is None
            time.sleep(0.02)
        descendants = psutil.Process(client.pid).children(recursive=True)
        assert len(descendants) == 3
        client.send_signal(getattr(signal, how))
        client.wait(timeout=4)  # less than the grace that a worker gets to close
    assert are_gone(descendants)


def test_close_reaches_the_environment_and_works_twice():
    env = hylo_gym.make_native(FRAGILE, workers=1, log="calls")
    env.close()
    env.close()
    assert Path("calls").read_text().split() == ["close"]
    assert child_servers() == []


def test_forgotten_environments_leave_no_process_thread_or_file():
    gc.collect()
    before = psutil.Process().num_fds(), threading.active_count()
    for _ in range(3):
        hylo_gym.make_native(FRAGILE, workers=1)
    gc.collect()
    assert child_servers() == []
    assert psutil.Process().num_fds() <= before[0]
    assert threading.active_count() <= before[1]


@pytest.mark.filterwarnings("ignore::hylo_core.RecoveryWarning")
def test_an_env_is_usable_after_ctrl_c():
    with hylo_gym.make_native(FRAGILE, workers=1) as env:
        env.reset(task_of(FRAGILE))
        threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            play(env, [[-0.25]])
        env.reset(task_of(FRAGILE))
        assert play(env, [[1]] * 3)[-1]["success"]


@POSIX
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_fork_can_neither_use_nor_close_its_parents_workers():
    with hylo_gym.make_native(FRAGILE, workers=1) as env:
        if not (pid := os.fork()):
            try:
                env.reset(task_of(FRAGILE))
            except EnvironmentFault:
                env.close()
                os._exit(0)
            os._exit(1)
        assert os.waitpid(pid, 0)[1] == 0
        env.reset(task_of(FRAGILE))


SCRIPT = """
import hylo_gym
from tests.toys import Counter
class Mine(Counter): ...
if {guard}:
    print(hylo_gym.make_native(Mine, workers=1).spec().name)
"""


def test_a_class_in_the_main_script_works_if_the_script_is_guarded():
    for guard, expected in (("__name__ == '__main__'", "toy.counter"), ("True", "Put that code")):
        Path("script.py").write_text(SCRIPT.format(guard=guard))
        with python("script.py", stderr=subprocess.STDOUT) as script:
            assert expected in script.communicate(timeout=60)[0]
