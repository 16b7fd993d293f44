"""Random actions, whole episodes and real resets, through each interface. Work is in steps."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from mujoco.batch import Batch

Run = Iterator[Callable[[], float]]
_STEPS = 10  # between two looks at the clock


def random_actions(space: gym.Space[Any], count: int = 499) -> Iterator[Any]:
    """Draw ahead of time, so that neither side is timed on sampling."""
    space.seed(0)
    return itertools.cycle([space.sample() for _ in range(count)])


@contextlib.contextmanager
def single(env: gym.Env[Any, Any]) -> Run:
    actions = random_actions(env.action_space, 9973)

    def run() -> float:
        for action in itertools.islice(actions, _STEPS):
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return _STEPS

    with env:
        env.reset(seed=0)
        yield run


@contextlib.contextmanager
def batched(envs: Any, slots: int, action_space: gym.Space[Any]) -> Run:
    """Step anything that resets by itself: a VectorEnv, a VecEnv or an EnvPool."""
    actions = random_actions(gym.vector.utils.batch_space(action_space, slots))

    def run() -> float:
        for action in itertools.islice(actions, _STEPS):
            envs.step(action)
        return _STEPS * slots

    with contextlib.closing(envs):
        envs.reset()
        yield run


def vector(envs: gym.vector.VectorEnv[Any, Any, Any]) -> Any:
    return batched(envs, envs.num_envs, envs.single_action_space)


def sb3(venv: Any) -> Any:
    return batched(venv, venv.num_envs, venv.action_space)


def envpool(task: str, slots: int) -> Any:
    import envpool

    pool = envpool.make_gymnasium(task, num_envs=slots)
    return batched(pool, slots, pool.action_space)


@contextlib.contextmanager
def bare_physics(id_: str, slots: int, steps: int = 150) -> Run:
    """Replay an episode's controls on `mujoco.batch` alone: our model, settings and stage.

    It never resets, so it suits only episodes that seldom end early. `replays.py` has the rest.
    """
    with contextlib.closing(gym.make_vec(id_, slots, autoreset_mode="SameStep")) as envs:
        envs.reset(seed=0)
        physics = envs.unwrapped.native.simulator.world  # type: ignore[attr-defined]
        start, controls = physics.batch.state.copy(), []
        for action in itertools.islice(random_actions(envs.action_space), steps):
            envs.step(action)
            controls.append(physics.ctrl.copy())
        batch = Batch(physics.model, slots, physics.batch.nthread, physics.batch.persistent)
    batch.bind("sensordata")
    ctrl, stage = batch.bind("ctrl"), int(mujoco.mjtStage.mjSTAGE_VEL)

    def run() -> float:
        np.copyto(batch.state, start)
        for control in controls:
            ctrl[:] = control
            batch.step(None, physics.substeps, stage)
        return steps * slots

    yield run
