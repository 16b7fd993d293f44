"""Isaac Lab, mjlab, two Gymnasium suites and vla-eval, each beside itself driven directly."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.in_runtime import Direct
from benchmarks.timing import Row, Timer
from benchmarks.upstream import STEPS, ours, uniform_actions
from benchmarks.workloads import Run

SLOTS, SIDE = 64, 256
HOMING = {"benchmark": "homing:Homing", "params": {"side": SIDE, "pace": 0}}
FOLDER = str(Path(__file__).with_name("direct"))


def _batch_actions() -> np.ndarray:
    return uniform_actions(STEPS, SLOTS)[..., None]


@contextlib.contextmanager
def our_batch(id_: str, **keywords: Any) -> Run:
    envs = gym.make_vec(id_, SLOTS, autoreset_mode="SameStep", device="cpu", **keywords)
    with contextlib.closing(envs):
        envs.reset(seed=0)
        yield lambda: SLOTS * len([envs.step(actions) for actions in _batch_actions()])


@contextlib.contextmanager
def direct_batch(runtime: str, env_id: str) -> Run:
    with contextlib.closing(Direct(runtime, "managed")) as simulator:
        simulator("make", env_id=env_id, size=SLOTS)
        simulator("start", seed=0)
        yield lambda: SLOTS * STEPS * len(simulator("play", actions=_batch_actions(), every=STEPS))


@contextlib.contextmanager
def direct_episodes(runtime: str, env_id: str) -> Run:
    with contextlib.closing(Direct(runtime, "gymnasium")) as simulator:
        simulator("make", env_id=env_id)
        actions, seeds = uniform_actions(STEPS, 4), itertools.count()
        yield lambda: simulator("episodes", actions=actions, seeds=[next(seeds)]) or STEPS


@contextlib.contextmanager
def served() -> Run:
    keywords = {"cameras": dict.fromkeys(("front", "wrist"), (SIDE, SIDE)), "state": {"states": 3}}
    keywords |= {"episodes_per_task": 10_000, "runtime_variables": {"PYTHONPATH": FOLDER}}
    with gym.make("hylo/VlaEval-v0", control_hz=10, **HOMING, **keywords) as env:

        def run() -> float:
            env.reset()
            return len([env.step(np.zeros(7)) for _ in range(30)])

        yield run


@contextlib.contextmanager
def vla_evals_own() -> Run:
    with contextlib.closing(Direct("vlaeval")) as harness:
        yield lambda: 120 * len(harness("evaluate", path=FOLDER, episodes_per_task=4, **HOMING))


def run(timer: Timer) -> Iterator[Row]:
    for name, id_, runtime, env_id, keywords in (
        ("Isaac Lab", "IsaacLab-Cartpole", "isaaclab", "Isaac-Cartpole", {"ground": False}),
        ("mjlab", "Mjlab-CartpoleBalance", "mjlab", "Mjlab-Cartpole-Balance", {}),
    ):
        sides = our_batch(f"hylo/{id_}-v0", **keywords), direct_batch(runtime, env_id)
        yield timer.ratio(f"{name}'s cart-pole, {SLOTS} slots", *sides, 0.9)
    for id_, runtime, env_id in (
        ("Fetch-PickAndPlace", "fetch", "FetchPickAndPlace-v4"),
        ("MetaWorld-PickPlace", "metaworld", "pick-place-v3"),
    ):
        yield timer.ratio(id_, ours(f"hylo/{id_}-v0", True), direct_episodes(runtime, env_id), 0.9)
    yield Timer(3, timer.seconds).ratio(
        f"Served mode, two {SIDE}x{SIDE} cameras, vs vla-eval's defaults",
        served(),
        vla_evals_own(),
        10,
    )
