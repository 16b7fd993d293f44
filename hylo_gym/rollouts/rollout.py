"""Running a policy on a fixed list of episodes, each exactly once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from hylo_core import ConfigError, TaskArray
from hylo_core.protocol.batches import any_true
from hylo_gym.interfaces.policy import Policy
from hylo_gym.rollouts.episode_table import FAILURE, ROW, SIM_ERROR, SUCCESS


def finished_episodes(
    envs: Any, policy: Policy, tasks: TaskArray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the slots whose episodes have just ended, before their reset, and a ROW for each."""
    if envs.metadata["autoreset_mode"] is not AutoresetMode.NEXT_STEP:
        raise ConfigError("An evaluation needs a vector env in next-step autoreset mode.")
    total, batch = len(tasks), envs.unwrapped.native
    places = np.arange(envs.num_envs)  # in `tasks`. Past its end, a slot plays a filler
    starts, dealt, left = np.ones(envs.num_envs, bool), envs.num_envs, total
    instructions, returns = np.empty(envs.num_envs, object), np.zeros(envs.num_envs)
    while left:
        if any_true(starts):
            options = {"task": tasks[places % total], "reset_mask": starts}
            observations, info = envs.reset(options=options)
            instructions[starts], returns[starts] = info["instruction"][starts], 0
        actions = policy(observations, starts, instructions.tolist())
        observations, rewards, terminated, truncated, info = envs.step(actions)
        returns += rewards
        starts = terminated | truncated
        ended = starts.nonzero()[0]
        slots = ended[places[ended] < total]
        if len(slots):
            rows = np.zeros(len(slots), ROW)
            rows["number"] = tasks.episode_indices[places[slots]]
            judged = np.where(info["success"][slots], SUCCESS, FAILURE)
            rows["outcome"] = np.where(info["sim_error"][slots] != "", SIM_ERROR, judged)
            rows["total_reward"] = returns[slots]
            rows["length"] = batch.steps[slots]  # not our own count: a step may be a chunk
            yield slots, rows
        places[ended] = np.arange(dealt, dealt + len(ended))
        dealt, left = dealt + len(ended), left - len(slots)
