"""What counts as success, what it ends, and what it earns."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from hylo_core import ConfigError, EndingRule
from hylo_core.batch.checks import check_count
from hylo_core.protocol.batches import all_true
from hylo_core.protocol.contracts import MAX_STEPS
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import AnyEnv
from hylo_wrappers.hooks import hooks_below
from hylo_wrappers.shells import Step


class SuccessRule(Wrapper):
    """Reports success only once it has held for `hold_steps` steps in a row.

    `terminate` says whether success ends the episode. None leaves that as the env has it.
    """

    def __init__(self, env: AnyEnv, hold_steps: int = 1, terminate: bool | None = None) -> None:
        super().__init__(env)
        if terminate not in (None, False, True):
            raise ConfigError(f"terminate must be True, False or None, not {terminate!r:.80}.")
        hooks = hooks_below(self)
        hooks.ending = EndingRule(
            hooks.ending.terminate_on_success if terminate is None else terminate,
            check_count("hold_steps", hold_steps, MAX_STEPS),
        )


class RecordSuccess(Wrapper):
    """Adds `success_once`, `success_at_end` and `steps_to_success` (-1: never) to a final info."""

    reads_steps = True

    def __init__(self, env: AnyEnv) -> None:
        super().__init__(env)
        self._once = np.zeros(self.batch_shape or 1, bool)
        self._steps = np.zeros(self.batch_shape or 1, int)  # stops counting at the first success

    def transform_step(self, step: Step) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        success = step.info["success"]
        self._steps = self._steps + ~self._once
        self._once = self._once | success
        return step.reward, {
            "success_once": self._once,
            "success_at_end": success,
            "steps_to_success": np.where(self._once, self._steps, -1),
        }

    def restart(self, slots: np.ndarray) -> None:
        self._once[slots] = self._steps[slots] = 0


def sparse_reward(step: Step) -> np.ndarray:
    return step.info["success"]


class RewardFunction(Wrapper):
    """Replaces the reward: with 1 for success and 0 otherwise, or with `function(step)`.

    `step` is a batch even on a single env, and `function` returns `(n,)` rewards.
    """

    reads_steps = True

    def __init__(self, env: AnyEnv, function: Callable[[Step], ArrayLike] = sparse_reward) -> None:
        super().__init__(env)
        if not callable(function):
            raise ConfigError(
                f"Expected a function from a Step to rewards, not {function!r:.80}. Leave it out "
                "for a sparse reward."
            )
        self._function = function

    def transform_step(self, step: Step) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        rewards = np.array(self._function(step), np.float64)
        if rewards.shape != step.reward.shape or not all_true(np.isfinite(rewards)):
            raise ConfigError(
                f"The reward function must return finite numbers of shape {step.reward.shape}, "
                f"not {rewards!r:.80}."
            )
        return rewards, {}
