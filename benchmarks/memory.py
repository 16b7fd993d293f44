"""The memory of a large batch, measured in a new process so that none is reused."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import gymnasium as gym
import psutil

from benchmarks.timing import Row, Timer
from benchmarks.workloads import random_actions

REACH, SLOTS = "hylo_gym:hylo/PlanarReach-v0", 4096


def measure() -> tuple[float, float]:
    """Return KB a slot after a million steps, and the MB gained over the next million."""
    gym.make(REACH).reset()  # loads the libraries
    actions = random_actions(gym.spaces.Box(-1, 1, (SLOTS, 2)), 7)
    sizes = [psutil.Process().memory_info().rss]
    envs = gym.make_vec(REACH, SLOTS)
    envs.reset(seed=0)
    for _ in range(2):
        for _ in range(1_000_000 // SLOTS + 1):
            envs.step(next(actions))
        sizes.append(psutil.Process().memory_info().rss)
    return (sizes[1] - sizes[0]) / SLOTS / 1e3, (sizes[2] - sizes[1]) / 1e6


def run(timer: Timer) -> Iterator[Row]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        slot, growth = pool.submit(measure).result()
    yield Row("Memory a slot, 4096 slots", "", "", f"{slot:.1f} KB", "under 10 KB", slot < 10)
    yield Row("Growth over a million steps", "", "", f"{growth:.1f} MB", "flat", growth < 1)
