"""Each adapter through `gym.make`, beside its simulator driven directly. Needs the runtimes."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

import hylo_gym
from benchmarks.in_runtime import Direct
from benchmarks.timing import Row, Timer
from benchmarks.workloads import Run
from hylo_gym.wrappers import ActionChunks

SPATIAL, TASK, SIDE, CHUNK = "hylo/LiberoSpatial-v0", 0, 256, 8
STEPS, EVALUATED_STEPS = 50, 40


def uniform_actions(steps: int, size: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-1, 1, (steps, size)).astype(np.float32)


@contextlib.contextmanager
def ours(id_: str, resets: bool, **keywords: Any) -> Run:
    with gym.make(id_, terminate_on_success=False, max_episode_steps=-1, **keywords) as env:
        actions, seeds = uniform_actions(STEPS, *env.action_space.shape), itertools.count()
        env.reset(seed=0)

        def run() -> float:
            if resets:
                env.reset(seed=next(seeds))
            for action in actions:
                env.step(action)
            return STEPS

        yield run


@contextlib.contextmanager
def direct(runtime: str, size: int, start: dict[str, Any] | None, **make: Any) -> Run:
    """It is sent 50 actions at a time, so the pipe costs it nothing that matters."""
    with contextlib.closing(Direct(runtime)) as simulator:
        simulator("make", **make)
        if start is not None:
            simulator("start", **start)
        actions, seeds = uniform_actions(STEPS, size), itertools.count()

        def run() -> float:
            if start is None:  # whole episodes, which are short
                simulator("episodes", actions=actions, seeds=[next(seeds)])
            else:
                simulator("play", actions=actions, every=STEPS)
            return STEPS

        yield run


@contextlib.contextmanager
def our_evaluation(ends: list[np.ndarray]) -> Run:
    cameras = dict.fromkeys(("agentview", "robot0_eye_in_hand"), (SIDE, SIDE))
    chunks = uniform_actions(EVALUATED_STEPS, 7).reshape(-1, CHUNK, 7)
    with ActionChunks(gym.make(SPATIAL, task=TASK, cameras=cameras), CHUNK) as env:

        def run() -> float:
            env.reset(seed=len(ends))
            ends.append([env.step(chunk) for chunk in chunks][-1][0]["joint_pos"])
            return 3600

        yield run


@contextlib.contextmanager
def usual_evaluation(ends: list[np.ndarray], name: str) -> Run:
    with contextlib.closing(Direct("libero")) as simulator:
        simulator("make", suite="libero_spatial", name=name, side=SIDE)
        actions = uniform_actions(EVALUATED_STEPS, 7)

        def run() -> float:
            simulator("start", seed=len(ends), episode=len(ends))
            ((last, _, _),) = simulator("play", actions=actions, every=EVALUATED_STEPS)
            ends.append(last["robot0_joint_pos"].astype(np.float32))
            return 3600

        yield run


def run(timer: Timer) -> Iterator[Row]:
    name = hylo_gym.tasks(SPATIAL)[TASK].params["bddl"]
    libero = direct("libero", 7, {"seed": 0, "episode": 0}, suite="libero_spatial", name=name)
    yield timer.ratio("LIBERO, steps", ours(SPATIAL, False, task=TASK), libero, 0.95)
    lift = direct("robosuite", 7, {}, task="Lift")
    yield timer.ratio("robosuite Lift, steps", ours("hylo/Robosuite-Lift-v0", False), lift, 0.95)
    pick = direct("maniskill", 8, None, env_id="PickCube-v1", obs_mode="state")
    yield timer.ratio(
        "ManiSkill PickCube, steps", ours("hylo/ManiSkill-PickCube-v0", True), pick, 0.95
    )
    our_ends: list[np.ndarray] = []
    usual_ends: list[np.ndarray] = []
    row = Timer(min(timer.rounds, 3), 1e-3).ratio(
        f"LIBERO with two cameras and chunks of {CHUNK}, episodes an hour",
        our_evaluation(our_ends),
        usual_evaluation(usual_ends, name),
        2,
    )
    if not np.array_equal(our_ends, usual_ends):
        raise RuntimeError("The two evaluations took different trajectories.")
    yield Row(row.name, row.ours[:-2], row.peer[:-2], row.result, row.target, row.met)
