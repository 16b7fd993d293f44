"""Servers and environments for the tests of clients. Each runs in a process of its own."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from hylo_core import EnvCapabilities
from tests.toys import Counter

ROOT = Path(__file__).parents[3]


def python(*arguments, **options):
    """Start a Python that can import the tests."""
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables, **options)


@contextlib.contextmanager
def served(name, port=0):
    """Yield the url of `hylo-gym serve`."""
    with python("-m", "hylo_gym", "serve", name, "--port", port) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def child_servers(parent=None):
    """Return the live child servers of this process, or of `parent`."""
    found = []
    for child in psutil.Process(parent).children():
        with contextlib.suppress(psutil.NoSuchProcess):
            if any(word.endswith("bootstrap.py") for word in child.cmdline()):
                found.append(child)
    return found


def are_gone(processes, seconds=10):
    def is_alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not any(map(is_alive, processes))


class Fragile(Counter):
    """Crashes on an action of -1, raises on -0.5 and hangs on -0.25. It logs each call."""

    def __init__(self, log=os.devnull, drifts=False, **capabilities):
        super().__init__()
        self.log, self.drifts, self.capabilities = Path(log), drifts, capabilities

    def spec(self):
        declared = EnvCapabilities(snapshot=True, **self.capabilities)
        return super().spec().model_copy(update={"capabilities": declared})

    def reset(self, task):
        self._note("reset")
        observation = super().reset(task)
        self.total += np.random.default_rng().random() * self.drifts
        return observation

    def step(self, action):
        self._note("step")
        if action.data[0] == -1:
            print("the gearbox has melted")
            os._exit(7)
        if action.data[0] == -0.5:
            raise KeyError("no such gear")
        if action.data[0] == -0.25:
            subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            self._note("hanging")
            sum(range(10**15))  # in C, with the GIL held
        return super().step(action)

    def close(self):
        self._note("close")

    def _note(self, call):
        with self.log.open("a") as log:
            print(call, file=log)


class Moody(Counter):
    """The keys and types of its `info` depend on its seed."""

    def reset(self, task):
        self.mood = [{}, {"note": "x", "score": 1}, {"score": 0.5, "tree": {"a": [1]}}][
            task.seed % 3
        ]
        return super().reset(task)

    def step(self, action):
        return super().step(action).model_copy(update={"info": self.mood})


FRAGILE, MOODY = "tests.hylo_core.remote.servers:Fragile", "tests.hylo_core.remote.servers:Moody"
