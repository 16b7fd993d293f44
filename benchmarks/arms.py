"""PickCube at 256 slots, against EnvPool's two pick tasks and against its own physics.

EnvPool always gets random actions. Under the expert, our side has more contacts and more resets.
"""

import contextlib
from collections.abc import Iterator

import hylo_gym
from benchmarks.bare import KeptRun
from benchmarks.timing import Row, Timer, Workload
from benchmarks.workloads import Run, envpool

PICK, SLOTS = "hylo/PickCube-v1", 256
PANDA, PANDA_PERIOD, FETCH = "PandaPickCube-v1", 0.02, "FetchPickAndPlace-v4"


@contextlib.contextmanager
def in_simulated_seconds(workload: Workload, period: float) -> Run:
    with workload as run:
        yield lambda: run() * period


def run(timer: Timer) -> Iterator[Row]:
    description = hylo_gym.describe(PICK)
    policies = {"random actions": None, "the expert": hylo_gym.expert(PICK)}
    for name, policy in policies.items():
        recording, ours = KeptRun(PICK, SLOTS, policy), f"PickCube, {SLOTS} slots, {name}"
        yield timer.ratio(
            f"{ours}, vs EnvPool's {PANDA}, in simulated seconds",
            in_simulated_seconds(recording.through_env(), 1 / description.spec.control_hz),
            in_simulated_seconds(envpool(PANDA, SLOTS), PANDA_PERIOD),
            2,
        )
        yield timer.ratio(
            f"{ours}, vs EnvPool's {FETCH}", recording.through_env(), envpool(FETCH, SLOTS), 10
        )
        yield timer.ratio(
            f"{ours}, vs bare mujoco.batch",
            recording.through_env(),
            recording.on_bare_physics(),
            0.9,
        )
