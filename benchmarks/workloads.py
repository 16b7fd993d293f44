"""Random actions, whole episodes and real resets, through each interface. Work is in steps."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym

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
    count = min(499, 2**20 // slots + 7)
    actions = random_actions(gym.vector.utils.batch_space(action_space, slots), count)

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
def envpool_async(task: str, slots: int) -> Run:
    """Half of the slots step while the other half's results are taken."""
    import envpool

    pool = envpool.make_gymnasium(task, num_envs=slots, batch_size=slots // 2)
    actions = random_actions(gym.vector.utils.batch_space(pool.action_space, slots // 2))

    def run() -> float:
        for action in itertools.islice(actions, _STEPS):
            pool.send(action, pool.recv()[-1]["env_id"])
        return _STEPS * slots // 2

    pool.async_reset()
    with contextlib.closing(pool):
        yield run
