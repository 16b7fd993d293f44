"""Fitting a policy's chunks, which are several actions planned at once, to the env's steps."""

from typing import Any

import numpy as np

from hylo_core import ConfigError
from hylo_gym.interfaces.policy import Policy


class ChunksNeedReplanError(ConfigError):
    """A policy gave chunks, and nothing says how much of each to run."""


def cut_to(replan: int | None, policy: Policy, envs: Any) -> Policy:
    """Keep the first `replan` actions of each chunk."""
    rank = len(envs.single_action_space.shape) + (replan is None)  # of a batch's single actions

    def act(*arguments: Any) -> np.ndarray:
        actions = np.asarray(policy(*arguments))
        if replan is None and actions.ndim <= rank:
            return actions
        chunks = actions if actions.ndim > rank else actions[:, None]
        if replan is None:
            if chunks.shape[1] > 1:
                raise ChunksNeedReplanError(
                    f"The policy gives chunks of {chunks.shape[1]} actions. Say with replan "
                    "(--replan) how many of each to run before it is asked again."
                )
            return chunks[:, 0]
        if chunks.shape[1] < replan:
            raise ConfigError(
                f"replan is {replan}, but the policy's chunks have {chunks.shape[1]}."
            )
        return chunks[:, :replan]

    return act
