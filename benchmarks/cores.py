"""How the speed grows with the number of threads, for us and for bare physics."""

import itertools
from collections.abc import Iterator

import gymnasium as gym

import hylo_gym  # noqa: F401 - registers the ids
from benchmarks.bare import KeptRun
from benchmarks.timing import Row, Timer
from hylo_core.batch.cores import usable_cores

IDS, SLOTS = ("hylo/PlanarReach-v0", "hylo/PickCube-v1"), (256, 4096)


def run(timer: Timer) -> Iterator[Row]:
    counts = [2**power for power in range(usable_cores().bit_length())]
    for id_, slots, threads in itertools.product(IDS, SLOTS, counts):
        episodes = KeptRun(id_, slots, threads=threads)
        yield Timer(3, timer.seconds).ratio(
            f"{gym.spec(id_).name}, {slots:,} slots, threads={threads}, vs bare",
            episodes.through_env(),
            episodes.on_bare_physics(),
            0.9,
        )
