"""Every task and control mode at every batch size, as a share of its own bare physics."""

import statistics
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

import hylo_gym
from benchmarks.bare import KeptRun
from benchmarks.timing import SIZES, Row, Timer, by_size
from benchmarks.workloads import sb3, vector
from hylo_envs.control.controllers import CONTROLLERS
from hylo_gym.registry.entries import ids

PICK = "hylo/PickCube-v1"
MUJOCO_IDS = [id_ for id_, entry in ids.items() if entry.name.startswith("mujoco.")]


def against_bare(timer: Timer, name: str, id_: str, **keywords: Any) -> Row:
    def sides(slots: int) -> tuple[Any, Any]:
        episodes = KeptRun(id_, slots, **keywords)
        return episodes.through_env(), episodes.on_bare_physics()

    return by_size(timer, f"{name}, vs bare", sides, 0.9)


def run(timer: Timer) -> Iterator[Row]:
    timer = Timer(3, timer.seconds)  # a round at 4,096 slots takes seconds
    for id_ in MUJOCO_IDS:
        yield against_bare(timer, gym.spec(id_).name, id_)
    for mode in sorted(CONTROLLERS.keys() - {"eef_delta_pos"}):
        yield against_bare(timer, f"PickCube, {mode}", PICK, control_mode=mode)
    for id_ in ("hylo/PlanarReach-v0", PICK):
        yield by_size(
            timer,
            f"{gym.spec(id_).name}, SB3 VecEnv vs make_vec",
            lambda n, id_=id_: (
                sb3(hylo_gym.sb3.make_vec_env(id_, n)),
                vector(gym.make_vec(id_, n)),
            ),
            0.8,
        )
    for id_ in [id_ for id_, entry in ids.items() if entry.name.startswith("testing.")]:
        rates = timer.rates(*(vector(gym.make_vec(id_, slots)) for slots in SIZES))
        result = ", ".join(f"{statistics.median(each) / 1e3:,.0f}k" for each in rates)
        yield Row(f"{gym.spec(id_).name}, steps a second", "", "", result, "", None)
