"""An environment that prints, reads its input, unpickles, and does whatever a task names."""

import ctypes
import math
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import hylo_core as hylo
from hylo_core.batch.factories import load


def make_noise():
    print("noise from Python")
    print("noise from the first stdout", file=sys.__stdout__, flush=True)
    library = ctypes.CDLL(None)
    library.puts(b"noise from C")
    library.fflush(None)
    subprocess.run(["sh", "-c", "echo noise from a subprocess; cat"], check=True)
    return sys.stdin.read() + os.read(0, 100).decode()


make_noise()


class Unruly:
    client_keywords = ("rate",)
    tasks = (
        hylo.TaskSpec(id="toy/unruly", version="1", instruction="Behave."),
        hylo.TaskSpec(
            id="toy/own",
            version="1",
            instruction="Use the server's own code and files.",
            success=hylo.Predicate(kind="callable", ref="math:isfinite"),
            init={"kind": "snapshot", "uri": os.devnull},
        ),
    )

    def __init__(self, rate=10, log=os.devnull, cameras=None):
        self.rate, self.total = rate, np.zeros(1)
        for path in (log, cameras if isinstance(cameras, str) else log):
            Path(path).write_text("")

    def spec(self):
        return hylo.EnvSpec(
            name="toy.unruly",
            version="1",
            observation=hylo.ObservationSpec(state={"total": (1,)}),
            action=hylo.BoxSpace(shape=(1,), low=(-math.inf,), high=(math.inf,)),
            control_hz=self.rate,
            capabilities=hylo.EnvCapabilities(snapshot=True),
        )

    def reset(self, task):
        spec = task.spec
        if spec.success.ref:
            load(spec.success.ref)
        if spec.init.kind != "seed":
            Path(spec.init.uri).write_text("")
        if "crash" in spec.params:
            os._exit(3)
        if "hang" in spec.params:
            Path("hanging").touch()
            time.sleep(60)
        self.total = np.zeros(1)
        extra = {"heard": make_noise(), "ballast": "x" * spec.params.get("ballast", 0)}
        return hylo.Observation(state={"total": self.total}, extra=extra)

    def step(self, action):
        make_noise()
        self.total = self.total + action.data
        observation = hylo.Observation(state={"total": self.total})
        return hylo.StepResult(observation=observation, reward=0, terminated=False, truncated=False)

    def snapshot(self):
        return pickle.dumps(self.total)

    def restore(self, blob):
        self.total = pickle.loads(blob)

    def close(self):
        make_noise()
