"""Evaluating 10,000 episodes, against only stepping and against Stable-Baselines3's own way."""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import hylo_gym
from benchmarks.timing import Row, Timer
from benchmarks.workloads import Run

REACH, SLOTS = "hylo/PlanarReach-v0", 256


class AsModel:
    """The expert, so that every side plays episodes of the same length."""

    def __init__(self) -> None:
        self._expert = hylo_gym.expert(REACH)

    def predict(self, observations: np.ndarray, **_: Any) -> tuple[np.ndarray, None]:
        return self._expert(observations), None


def steps_of(report: Any) -> float:
    return report.mean_length * report.counted


@contextlib.contextmanager
def evaluating(id_: str = REACH, episodes: int = 10_000) -> Run:
    yield lambda: steps_of(hylo_gym.evaluate(id_, "expert", episodes))


@contextlib.contextmanager
def stepping() -> Run:
    with contextlib.closing(gym.make_vec(REACH, SLOTS)) as envs:
        expert = hylo_gym.expert(REACH)

        def run() -> float:
            observations, _ = envs.reset(seed=0)
            for _ in range(300):
                observations = envs.step(expert(observations))[0]
            return 300 * SLOTS

        yield run


@contextlib.contextmanager
def sb3s_own() -> Run:
    env, model = Monitor(gym.make(REACH)), AsModel()
    yield lambda: sum(evaluate_policy(model, env, 100, return_episode_rewards=True)[1])


@contextlib.contextmanager
def recording(id_: str, episodes: int) -> Run:
    def run() -> float:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "episodes.hylo")
            return steps_of(hylo_gym.record(id_, "expert", episodes, out=out, split="heldout"))

    yield run


@contextlib.contextmanager
def reading(file: Path, check: bool) -> Run:
    yield lambda: sum(len(each.actions) for each in hylo_gym.Replay(file, check=check))


@contextlib.contextmanager
def opening_the_last(file: Path) -> Run:
    yield lambda: bool(hylo_gym.Replay(file)[-1])


def of_recordings(timer: Timer, folder: Path) -> Iterator[Row]:
    pick, few, many = (folder / name for name in ("pick", "few", "many"))
    size = steps_of(hylo_gym.record("hylo/PickCube-v1", "expert", 1000, out=pick))
    size = pick.stat().st_size / size
    yield Row("A PickCube recording, for each step", "", "", f"{size:.0f} B", "400 B", size < 400)
    yield timer.ratio("Reading it, vs simulating it", reading(pick, False), reading(pick, True), 10)
    for file, episodes in ((few, 100), (many, 100_000)):
        hylo_gym.record(REACH, "expert", episodes, out=file)
    name = "Opening a recording's last episode, of 100,000 vs of 100"
    yield timer.ratio(name, opening_the_last(many), opening_the_last(few), 0.9)


def peak_megabytes(name: str, episodes: int, folder: Path) -> float:
    """Run a command in a new process."""
    file = folder / f"{episodes}.hylo"
    job = REACH, "--policy", "expert", "--episodes", str(episodes), "--out"
    arguments = {"eval": (*job, f"{file}.json"), "record": (*job, file), "replay": (file,)}[name]
    command = sys.executable, "-m", "hylo_gym", name, *arguments
    # A grandchild, because a child's peak starts at this process's size.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
        "capture_output=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(subprocess.check_output([sys.executable, "-c", script, *command])) / 1e3


def run(timer: Timer) -> Iterator[Row]:
    name = "evaluate, 10,000 episodes, vs"
    yield timer.ratio(f"{name} stepping the vector env", evaluating(), stepping(), 0.8)
    yield timer.ratio(f"{name} SB3's evaluate_policy on one env", evaluating(), sb3s_own(), 10)
    for id_, episodes in ((REACH, 10_000), ("hylo/PickCube-v1", 1000)):
        sides = recording(id_, episodes), evaluating(id_, episodes)
        yield timer.ratio(f"record vs evaluate, {episodes:,} episodes of {id_[5:-3]}", *sides, 0.7)
    with tempfile.TemporaryDirectory() as folder:
        yield from of_recordings(timer, Path(folder))
        for name in ("eval", "record", "replay"):
            few, many = (peak_megabytes(name, count, Path(folder)) for count in (10_000, 100_000))
            yield Row(
                f"Peak memory of `{name}`, 100,000 episodes vs 10,000",
                *(f"{many:.0f} MB", f"{few:.0f} MB", f"{many / few:.2f}x"),
                *("flat, to 1.1x", many < 1.1 * few),
            )
