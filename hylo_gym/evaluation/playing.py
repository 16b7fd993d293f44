"""Running a policy on a fixed list of episodes, each exactly once."""

import contextlib
from collections.abc import Iterator, Sequence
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
    results = EpisodeResults(*(np.zeros(len(tasks), kind) for kind in (bool, bool, float, int)))
    for rows, finished in finished_episodes(envs, policy, TaskArray.of(tasks)):
        for name, column in vars(finished).items():
            getattr(results, name)[rows] = column
    return results


def finished_episodes(
    envs: Any, policy: Policy, tasks: TaskArray
) -> Iterator[tuple[np.ndarray, EpisodeResults]]:
    """Yield the places in `tasks` of the episodes that have just ended, and their results."""
    if envs.metadata["autoreset_mode"] is not AutoresetMode.NEXT_STEP:
        raise ConfigError("An evaluation needs a vector env in next-step autoreset mode.")
    total, slots = len(tasks), envs.num_envs
    episodes = np.arange(slots)  # each slot's place in `tasks`; past the end it plays a filler
    starts, dealt = np.ones(slots, bool), slots
    instructions, returns = np.empty(slots, object), np.zeros(slots)
    while (counted := episodes < total).any():
        if starts.any():
            options = {"task": tasks[episodes % total], "reset_mask": starts}
            observations, info = envs.reset(options=options)
            instructions[starts], returns[starts] = info["instruction"][starts], 0
        actions = policy(observations, starts, instructions.tolist())
        observations, rewards, terminated, truncated, info = envs.step(actions)
        returns += rewards
        starts = terminated | truncated
        if (ended := starts & counted).any():
            success, errors = info["success"][ended], info["sim_error"][ended] != ""
            lengths = envs.unwrapped.native.steps[ended]  # not our own count: a step may be a chunk
            yield episodes[ended], EpisodeResults(success, errors, returns[ended], lengths)
        episodes[starts] = dealt + np.arange(starts.sum())
        dealt += int(starts.sum())
