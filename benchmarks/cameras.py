"""Steps with images: the batch renderer against OpenGL, and against Gymnasium's Reacher-v5."""

import contextlib
import os
import sys
from collections.abc import Iterator

import gymnasium as gym

import hylo_gym  # noqa: F401 - registers the ids
from benchmarks.real_robots import FOLDER, keywords_of
from benchmarks.timing import Row, Timer
from benchmarks.workloads import Run, single

REACH, PICK, SIDE, SLOTS = "hylo/PlanarReach-v0", "hylo/PickCube-v1", 64, 64
CASES = {
    "one 64x64 camera": ({"front": (64, 64)}, 10),
    "one 128x128 camera": ({"front": (128, 128)}, 5),
    "two 224x224 cameras": ({"front": (224, 224), "wrist": (224, 224)}, 3),
    "one 96x128 camera with depth": ({"wrist": {"size": (96, 128), "depth": True}}, None),
}


@contextlib.contextmanager
def reacher() -> Run:
    env = gym.make("Reacher-v5", render_mode="rgb_array", width=SIDE, height=SIDE)
    with single(gym.wrappers.AddRenderObservation(env, render_only=False)) as step:
        yield step


@contextlib.contextmanager
def stepping(slots: int, **keywords: object) -> Run:
    """One step at a time, since OpenGL takes seconds for a few."""
    with contextlib.closing(gym.make_vec(PICK, slots, **keywords)) as envs:
        envs.reset(seed=0)
        envs.action_space.seed(0)
        yield lambda: len(envs.step(envs.action_space.sample())[1])


def against_opengl(
    timer: Timer, name: str, target: float | None, slots: int, **keywords: object
) -> Row:
    sides = (stepping(slots, renderer=each, **keywords) for each in ("batch", "opengl"))
    return timer.ratio(f"PickCube, {slots} slots, {name}, vs OpenGL", *sides, target)


def run(timer: Timer) -> Iterator[Row]:
    if sys.platform == "linux":
        os.environ.setdefault("MUJOCO_GL", "egl")  # both sides read it
    for name, (cameras, target) in CASES.items():
        yield against_opengl(timer, name, target, SLOTS, cameras=cameras)
    if FOLDER.exists():
        keywords = keywords_of("UR5e, Menagerie") | {"cameras": {"front": (SIDE, SIDE)}}
        yield against_opengl(timer, "UR5e with 2F-85, one 64x64 camera", None, 16, **keywords)
    yield timer.ratio(
        "Steps with a 64x64 frame, gym.make, vs Reacher-v5",
        single(gym.make(REACH, cameras={"top": (SIDE, SIDE)})),
        reacher(),
        2,
    )
