"""`backend="warp"` against bare MuJoCo Warp and against the default, on Warp's default device."""

import contextlib
import itertools
from collections.abc import Iterator

import gymnasium as gym
import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp

import hylo_gym  # noqa: F401 - registers the ids
from benchmarks.timing import Row, Timer
from benchmarks.workloads import Run, random_actions

STATE, STEPS = int(mujoco.mjtState.mjSTATE_INTEGRATION), 50


@contextlib.contextmanager
def through_env(id_: str, slots: int, backend: str) -> Run:
    with contextlib.closing(gym.make_vec(id_, slots, backend=backend)) as envs:
        actions = list(itertools.islice(random_actions(envs.action_space, STEPS), STEPS))

        def run() -> float:
            envs.reset(seed=0)
            for action in actions:
                envs.step(action)
            return STEPS * slots

        yield run


@contextlib.contextmanager
def bare(id_: str, slots: int) -> Run:
    """Our model and controls in one graph, with no copy, no reset and no deterministic mode."""
    with contextlib.closing(gym.make_vec(id_, slots)) as envs:
        envs.reset(seed=0)
        physics, controls = envs.native.simulator.world, []
        start = wp.array(physics.batch.state, dtype=float)
        for action in itertools.islice(random_actions(envs.action_space, STEPS), STEPS):
            envs.step(action)
            controls.append(wp.array(np.array(physics.ctrl), dtype=float))
    model, data = mjw.put_model(physics.model), mjw.make_data(physics.model, slots)
    model.opt.warn_overflow = 0

    def advance() -> None:
        for _ in range(physics.substeps):
            mjw.step(model, data)
        mjw.step1(model, data)

    advance()
    with wp.ScopedCapture() as capture:
        advance()

    def run() -> float:
        mjw.set_state(model, data, start, STATE)
        for control in controls:
            wp.copy(data.ctrl, control)
            wp.capture_launch(capture.graph)
        wp.synchronize()
        return STEPS * slots

    yield run
    if not np.isfinite(data.qpos.numpy()).all():
        raise RuntimeError("Bare Warp diverged, so it timed other work.")


def run(timer: Timer) -> Iterator[Row]:
    wp.config.log_level = wp.LOG_WARNING
    device, timer = wp.get_device(), Timer(3, timer.seconds)
    sizes = (4096, 32_768) if device.is_cuda else (256, 1024)
    for id_, slots in itertools.product(("hylo/PlanarReach-v0", "hylo/PickCube-v1"), sizes):
        name = f"{gym.spec(id_).name}, {slots:,} slots, Warp on {device.name}, vs"
        for peer, theirs, target in (
            ("bare Warp", bare(id_, slots), 0.8),
            ('backend="cpu"', through_env(id_, slots, "cpu"), None),
        ):
            yield timer.ratio(f"{name} {peer}", through_env(id_, slots, "warp"), theirs, target)
