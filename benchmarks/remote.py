"""PlanarReach in other processes, against the same in this one and under AsyncVectorEnv."""

import contextlib
import statistics
import subprocess
import sys
from collections.abc import Iterator

import gymnasium as gym
import numpy as np

import hylo_gym  # noqa: F401 - registers the ids
from benchmarks.ray_cluster import local_cluster
from benchmarks.timing import Row, Timer, Workload, by_size
from benchmarks.workloads import single, vector
from hylo_gym.envs import BoxSpace, Key, Outcome, Task, TaskSpec
from hylo_gym.registry.entries import gym_spec

REACH = "hylo/PlanarReach-v0"


class Screens(Task):
    """Two cameras that cost nothing to draw, so that moving their frames is all that is timed."""

    name, control_hz, cameras = "benchmarks.screens", 20, ("left", "right")
    tasks = (TaskSpec(id="benchmarks/screens", version="1", instruction="Wait."),)
    state, action, reward_terms = {"steps": Key(1)}, BoxSpace.unit(7), {}
    frame = np.random.default_rng(0).integers(256, size=(1, 256, 256, 3), dtype=np.uint8)

    def start(self, slots, params, random): ...
    def act(self, actions): ...

    def observe(self):
        return {"steps": self.steps[:, None]}

    def evaluate(self, state):
        return Outcome(self.steps < 0)

    def reward(self, state, outcome, actions):
        return {}

    def render(self, camera, width, height, slots):
        return self.frame.copy()


@contextlib.contextmanager
def served(name: str) -> Iterator[str]:
    command = [sys.executable, "-m", "hylo_gym", "serve", name, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def against_in_process(timer: Timer, name: str, target: float | None, **place: object) -> Row:
    def sides(slots: int) -> tuple[Workload, Workload]:
        fitted = place | ({"workers": 1} if slots == 1 and "workers" in place else {})
        return vector(gym.make_vec(REACH, slots, **fitted)), vector(gym.make_vec(REACH, slots))

    return by_size(timer, f"{name}, vs in-process", sides, target)


def added_by_transport(timer: Timer, name: str, target: float | None, id_: str, **keywords) -> Row:
    """Report the time that `keywords["place"]` adds to one env's step."""
    place = keywords.pop("place")
    envs = (gym.make(gym_spec(id_), **keywords, **each) for each in (place, {}))
    pairs = zip(*timer.rates(*map(single, envs)), strict=True)
    added = statistics.median(1e3 / there - 1e3 / here for there, here in pairs)
    limit = f"under {target:g} ms" if target else ""
    return Row(name, "", "", f"{added:+.3f} ms a step", limit, target and added < target)


def over_ray(timer: Timer) -> Iterator[Row]:
    with local_cluster(num_cpus=2):
        for name, target, ray_socket in (("Ray", 0.5, True), ("Ray's actor calls", None, False)):
            place = {"engine": "ray", "ray_socket": ray_socket}
            yield against_in_process(timer, f"Two workers over {name}", target, workers=2, **place)
            yield added_by_transport(timer, f"One call over {name}", None, REACH, place=place)


def run(timer: Timer) -> Iterator[Row]:
    yield timer.ratio(
        "One env in a child process vs the same under AsyncVectorEnv",
        single(gym.make(REACH, workers=1)),
        vector(gym.make_vec(REACH, 1, "async")),
        2,
    )
    yield against_in_process(timer, "Two workers", 0.7, workers=2)
    with served(REACH) as url:
        yield against_in_process(timer, "Over a WebSocket", 0.5, url=url)
        yield added_by_transport(
            timer, "One call over a WebSocket", None, REACH, place={"url": url}
        )
    yield from over_ray(timer)
    screens, cameras = "benchmarks.remote:Screens", dict.fromkeys(Screens.cameras, (256, 256))
    with served(screens) as url:
        for name, place in (("from a child", {"workers": 1}), ("over a WebSocket", {"url": url})):
            title = f"Two 256x256 cameras {name}"
            yield added_by_transport(timer, title, 1, screens, cameras=cameras, place=place)
