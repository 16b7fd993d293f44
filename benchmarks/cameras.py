"""64x64 frames of PlanarReach, against Gymnasium's Reacher-v5 on the same OpenGL."""

import contextlib
import os
import sys
from collections.abc import Iterator

import gymnasium as gym

import hylo_gym  # noqa: F401 - registers the ids
from benchmarks.timing import Row, Timer
from benchmarks.workloads import Run, single, vector

REACH, SIDE = "hylo/PlanarReach-v0", 64


@contextlib.contextmanager
def reacher() -> Run:
    env = gym.make("Reacher-v5", render_mode="rgb_array", width=SIDE, height=SIDE)
    with single(gym.wrappers.AddRenderObservation(env, render_only=False)) as step:
        yield step


def run(timer: Timer) -> Iterator[Row]:
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")  # both sides read it
    cameras = {"top": (SIDE, SIDE)}
    yield timer.ratio(
        "Steps with a 64x64 frame, gym.make, vs Reacher-v5",
        single(gym.make(REACH, cameras=cameras)),
        reacher(),
        2,
    )
    yield timer.ratio(
        "Steps with a 64x64 frame, make_vec, 16 slots, vs Reacher-v5",
        vector(gym.make_vec(REACH, 16, cameras=cameras)),
        reacher(),
        2,
    )
