"""The cost of a slot as a batch grows, the default thread count, and starting up."""

import statistics
import subprocess
import sys
from collections.abc import Iterator

import gymnasium as gym

import hylo_gym  # noqa: F401 - registers the ids
from benchmarks.timing import Row, Timer
from benchmarks.workloads import vector
from hylo_core.batch.cores import usable_cores

REACH, PICK = "hylo/PlanarReach-v0", "hylo/PickCube-v1"
LARGE = (256, 4096, 16_384, 65_536)


def seconds_of(rounds: int, before: str, timed: str) -> float:
    """Time `timed` in new processes."""
    script = (
        f"import time; {before}; t = time.perf_counter(); {timed}; print(time.perf_counter() - t)"
    )
    command = sys.executable, "-c", script
    return statistics.median(float(subprocess.check_output(command)) for _ in range(rounds))


def flatness(timer: Timer, id_: str) -> Row:
    rates = timer.rates(*(vector(gym.make_vec(id_, slots)) for slots in LARGE))
    costs = [1e6 / statistics.median(each) for each in rates]
    name = f"{gym.spec(id_).name}, µs a slot at {', '.join(f'{slots:,}' for slots in LARGE)}"
    result = ", ".join(f"{cost:.1f}" for cost in costs)
    return Row(name, "", "", result, "flat, to 1.2x", max(costs) < 1.2 * min(costs))


def default_threads(timer: Timer, id_: str) -> Row:
    counts, sizes, shares = (None, *range(1, usable_cores() + 2)), (1, 2, 4, 16, 256, 4096), []
    for slots in sizes:
        sides = (vector(gym.make_vec(id_, slots, threads=count)) for count in counts)
        default, *others = map(statistics.median, timer.rates(*sides))
        shares.append(default / max(others))
    name = f"{gym.spec(id_).name}, default threads vs the best, at {', '.join(map(str, sizes))}"
    return Row(name, "", "", ", ".join(f"{x:.2f}" for x in shares), "0.9x", min(shares) >= 0.9)


def run(timer: Timer) -> Iterator[Row]:
    for id_ in (REACH, PICK):
        yield flatness(Timer(3, timer.seconds), id_)
        yield default_threads(Timer(timer.rounds, timer.seconds / 4), id_)
    added = seconds_of(timer.rounds, "import gymnasium", "import hylo_gym")
    yield Row("import hylo_gym, after gymnasium", "", "", f"{added:.2f} s", "0.15 s", added < 0.15)
    for id_ in (REACH, PICK):
        start = f"gymnasium.make_vec({id_!r}, 4096).reset(seed=0)"
        ready = seconds_of(timer.rounds, "import gymnasium, hylo_gym", start)
        name = f"{gym.spec(id_).name}, 4,096 slots made and reset"
        yield Row(name, "", "", f"{ready:.2f} s", "1 s", ready < 1)
