"""Ten million checked steps over the built-in tasks, with resets, snapshots and renders."""

import contextlib
import math
from collections.abc import Iterator
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import psutil

from benchmarks.timing import Row, Timer
from hylo_gym.registry.entries import ids

IDS = [id_ for id_, entry in ids.items() if entry.name.startswith(("mujoco.", "testing."))]
SLOTS, STEPS = 128, 320  # of a visit to one id, which outlasts every horizon


class Usage(NamedTuple):
    megabytes: float
    threads: int
    descriptors: int


def visit(envs: gym.vector.VectorEnv, random: np.random.Generator) -> int:
    """Return the number of simulator errors, which are allowed as long as they are reported."""
    batch, errors = envs.unwrapped.native, 0
    envs.reset(seed=int(random.integers(2**63)))
    world, task = batch.simulator.world, batch.simulator.task
    period = 1 / batch.spec().control_hz
    for step in range(STEPS):
        if step % 8 == 0:  # held for a while, so that arms reach the table and their limits
            actions = random.uniform(envs.action_space.low, envs.action_space.high)
        observations, rewards, _, truncated, info = envs.step(actions)
        diverged = info["sim_error"] != ""
        errors += int(diverged.sum())
        if not (np.isfinite(observations).all() and np.isfinite(rewards).all()):
            raise RuntimeError("A step gave something that isn't finite.")
        # MuJoCo's own restart would set its clock back.
        clock = world.batch.bind("time") if hasattr(world, "batch") else task.steps * period
        if not (
            truncated[diverged].all() and np.allclose(clock, (batch.steps - diverged) * period)
        ):
            raise RuntimeError("A simulation restarted or diverged without saying so.")
        if step % 40 == 39:
            disturb(envs, random)
    return errors


def disturb(envs: gym.vector.VectorEnv, random: np.random.Generator) -> None:
    """Move some episodes to other slots, draw one at both ends, and reset some others."""
    batch = envs.unwrapped.native
    sources, targets, fresh = random.choice(SLOTS, (3, 2), replace=False)
    batch.restore_batch(batch.snapshot_batch(sources), targets)
    camera, slots = random.choice(batch.cameras()), np.array([sources[0], targets[0]])
    frames = batch.render_batch(str(camera), width=48, height=32, env_ids=slots)
    if not np.array_equal(*frames):
        raise RuntimeError("A restored slot looks different from its source.")
    envs.reset(options={"reset_mask": np.isin(np.arange(SLOTS), fresh)})


def soak(steps: int) -> tuple[int, list[Usage]]:
    """Return the simulator errors, and the usage after each tour of all ids.

    Each id has an env that lasts. On each tour, a small one is also made, drawn and closed.
    """
    random, process, errors, usage = np.random.default_rng(0), psutil.Process(), 0, []
    with contextlib.ExitStack() as stack:
        envs = [stack.enter_context(contextlib.closing(gym.make_vec(id_, SLOTS))) for id_ in IDS]
        for tour in range(math.ceil(steps / (len(IDS) * SLOTS * STEPS))):
            with gym.make(IDS[tour % len(IDS)], render_mode="rgb_array") as passing:
                passing.reset()
                passing.render()
            errors += sum(visit(each, random) for each in envs)
            size = process.memory_info().rss / 1e6
            usage.append(Usage(size, process.num_threads(), process.num_fds()))
    return errors, usage


def run(timer: Timer) -> Iterator[Row]:
    errors, usage = soak(10_000_000)
    result = f"no NaN, no silent restart, {errors} reported simulator errors"
    yield Row(
        f"{len(usage) * len(IDS) * SLOTS * STEPS:,} steps of {len(IDS)} ids",
        "",
        "",
        result,
        "",
        None,
    )
    for name, (first, *later) in zip(Usage._fields, zip(*usage, strict=True), strict=True):
        result = f"{first:.0f} after the first tour, then at most {max(later):.0f}"
        yield Row(
            name.capitalize(),
            "",
            "",
            result,
            "flat",
            max(later) <= first * (1.05 if name == "megabytes" else 1),
        )
