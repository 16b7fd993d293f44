"""Running a policy on a fixed list of episodes, each exactly once."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from hylo_core import BatchedObservation, BatchedStepResult, ConfigError, TaskArray
from hylo_core.protocol.batches import LOST, any_true
from hylo_gym.interfaces.policy import Policy
from hylo_gym.rollouts import episode_table as table


class _SuccessRules:
    """A Watcher that knows which slots have a success rule. Gymnasium's `info` doesn't say."""

    def __init__(self, batch_size: int) -> None:
        self.has_rule = np.zeros(batch_size, bool)

    def began(self, slots: np.ndarray, observation: BatchedObservation) -> None:
        self.has_rule[slots] = False

    def stepped(
        self, actions: np.ndarray, moving: np.ndarray | None, result: BatchedStepResult
    ) -> None:
        if result.has_success is None:
            self.has_rule.fill(True)
        else:
            self.has_rule |= result.has_success


def finished_episodes(
    envs: Any, policy: Policy, tasks: TaskArray, losses: list[str]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the slots whose episodes have just ended, before their reset, and a ROW for each.

    An episode that the machinery lost has no result. Its error is added to `losses`.
    """
    if envs.metadata["autoreset_mode"] is not AutoresetMode.NEXT_STEP:
        raise ConfigError("An evaluation needs a vector env in next-step autoreset mode.")
    total, batch = len(tasks), envs.unwrapped.native
    places = np.arange(envs.num_envs)  # in `tasks`. Past its end, a slot plays a filler
    starts, dealt, left = np.ones(envs.num_envs, bool), envs.num_envs, total
    instructions, returns = np.empty(envs.num_envs, object), np.zeros(envs.num_envs)
    batch.watchers.append(rules := _SuccessRules(envs.num_envs))
    try:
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
            left -= len(slots)
            if len(slots) and any(errors := info["sim_error"][slots].tolist()):
                losses += [error for error in errors if error.startswith(LOST)]
                slots = slots[[not error.startswith(LOST) for error in errors]]
            if len(slots):
                rows = np.zeros(len(slots), table.ROW)
                rows["number"] = tasks.episode_indices[places[slots]]
                rows["outcome"] = _outcomes(
                    rules.has_rule[slots], info["success"][slots], info["sim_error"][slots] != ""
                )
                rows["total_reward"] = returns[slots]
                rows["length"] = batch.steps[slots]  # not our own count: a step may be a chunk
                yield slots, rows
            places[ended] = np.arange(dealt, dealt + len(ended))
            dealt += len(ended)
    finally:
        batch.watchers.remove(rules)


def _outcomes(has_rule: np.ndarray, success: np.ndarray, diverged: np.ndarray) -> np.ndarray:
    judged = np.where(success, table.SUCCESS, table.FAILURE)
    judged[diverged] = table.SIM_ERROR
    unjudged = np.where(diverged, table.UNJUDGED_SIM_ERROR, table.UNJUDGED)
    return np.where(has_rule, judged, unjudged)
