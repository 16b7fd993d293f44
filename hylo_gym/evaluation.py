"""Running a policy on a fixed list of episodes, each exactly once."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from hylo_core import ConfigError, TaskArray, TaskInstance
from hylo_core.factories import Factory
from hylo_gym.policies import Policy
from hylo_gym.recipes import Recipe
from hylo_gym.registry import resolve


@dataclass(frozen=True)
class EpisodeResults:
    """One row for each episode, in the order in which they were listed."""

    success: np.ndarray
    sim_error: np.ndarray
    returns: np.ndarray
    lengths: np.ndarray


def held_out(
    name: Factory,
    policy: Policy,
    episodes: int = 1000,
    *,
    num_envs: int | None = None,
    wrappers: Sequence[Any] = (),
    **keywords: Any,
) -> EpisodeResults:
    """Play the first `episodes` of the held-out split of an id's task.

    `num_envs` defaults to the slots of its recipe, since some simulators' take hundreds of MB.
    """
    entry = resolve(name)
    num_envs = num_envs or Recipe(**entry.recipe).slots
    envs: Any = gym.make_vec(entry.gym_spec(**keywords), min(num_envs, episodes), **keywords)
    with contextlib.closing(envs):
        tasks = TaskArray.from_split(envs.hooks.task, "heldout", episodes)
        for wrapper in wrappers:
            envs = wrapper(envs)
        return run_episodes(envs, policy, tasks)


def run_episodes(
    envs: VectorEnv[Any, Any, Any], policy: Policy, tasks: Sequence[TaskInstance]
) -> EpisodeResults:
    """Play every task once, so the result doesn't depend on which episodes finish first."""
    if envs.metadata["autoreset_mode"] is not AutoresetMode.NEXT_STEP:
        raise ConfigError("run_episodes needs a vector env in next-step autoreset mode.")
    tasks, total, slots = TaskArray.of(tasks), len(tasks), envs.num_envs
    results = EpisodeResults(*(np.zeros(total, kind) for kind in (bool, bool, float, int)))
    episodes = np.arange(slots)  # each slot's place in `tasks`; past the end it plays a filler
    starts, dealt = np.ones(slots, bool), slots
    instructions = np.empty(slots, object)
    while (counted := episodes < total).any():
        if starts.any():
            options = {"task": tasks[episodes % total], "reset_mask": starts}
            observations, info = envs.reset(options=options)
            instructions[starts] = info["instruction"][starts]
        actions = policy(observations, starts, instructions.tolist())
        observations, rewards, terminated, truncated, info = envs.step(actions)
        results.returns[episodes[counted]] += rewards[counted]
        results.lengths[episodes[counted]] += 1
        starts = terminated | truncated
        ended = starts & counted
        results.success[episodes[ended]] = info["success"][ended]
        results.sim_error[episodes[ended]] = info["sim_error"][ended] != ""
        episodes[starts] = dealt + np.arange(starts.sum())
        dealt += int(starts.sum())
    return results
