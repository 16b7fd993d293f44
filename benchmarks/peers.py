"""The same work on both sides, which tests/test_same_work.py checks for all but EnvPool's."""

import statistics
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import gymnasium as gym

from benchmarks.bare import KeptRun
from benchmarks.same_work import COPIES, USUAL, register
from benchmarks.timing import Row, Timer, Workload
from benchmarks.workloads import envpool, envpool_async, vector

SLOTS = 256
OVER_ENVPOOL = {"Reacher-v5": 1.2, "Pusher-v5": 1.5, "Ant-v5": 1.4}
OVER_USUAL = {"hylo/PlanarReach-v0": 10, "hylo/PickCube-v1": 3}
Modes = Mapping[str, Callable[[], Workload]]


def vectorisers(id_: str) -> Modes:
    def make(slots: int, mode: str) -> Workload:
        return vector(gym.make_vec(id_, slots, mode))

    choices = (16, "sync"), (SLOTS, "sync"), (2, "async"), (8, "async")
    return {f"{mode}, {slots}": partial(make, slots, mode) for slots, mode in choices}


def envpool_modes(id_: str) -> Modes:
    return {
        **{f"sync, {slots}": partial(envpool, id_, slots) for slots in (32, SLOTS)},
        **{f"async, {slots}": partial(envpool_async, id_, slots) for slots in (32, SLOTS)},
    }


def against_best(timer: Timer, name: str, ours: str, modes: Modes, target: float) -> Row:
    """The peer's best mode is chosen first, in rounds of its own."""
    rates = Timer(3, timer.seconds).rates(*(make() for make in modes.values()))
    _, best = max(zip(map(statistics.median, rates), modes, strict=True))
    return timer.ratio(f"{name} ({best})", vector(gym.make_vec(ours, SLOTS)), modes[best](), target)


def run(timer: Timer) -> Iterator[Row]:
    register()
    for theirs, ours in COPIES.items():
        name = f"{theirs} on our engine, vs"
        yield against_best(
            timer, f"{name} EnvPool", ours, envpool_modes(theirs), OVER_ENVPOOL[theirs]
        )
        yield against_best(timer, f"{name} Gymnasium", ours, vectorisers(theirs), 2)
        episodes = KeptRun(ours, SLOTS)
        sides = episodes.through_env(), episodes.on_bare_physics()
        yield timer.ratio(f"{name} bare mujoco.batch", *sides, None)
    for ours, usual in USUAL.items():
        name = f"{gym.spec(ours).name}, vs the same as a MujocoEnv"
        yield against_best(timer, name, ours, vectorisers(usual), OVER_USUAL[ours])
