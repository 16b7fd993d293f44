"""What a wrapper sets on the base env, when its job can't be done above an autoreset."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from hylo_core import ConfigError, EndingRule, Episodes, TaskArray, TaskSpec
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import layers

# From `(k,)` uint64 slot seeds and counts of episodes since seeding, to those slots' next tasks.
type TaskSource = Callable[[np.ndarray, np.ndarray], TaskArray]
# Returns a new `(n, …)` array for `info`, after each step and reset and before any autoreset.
type Reporter = Callable[[Episodes], np.ndarray]


class Hooks(Protocol):
    """The `hooks` attribute of our Env and VectorEnv."""

    task: TaskSpec  # the one that the env was made with
    task_source: TaskSource
    chunk_size: int | None  # if set, a step takes that many actions for each slot
    reporters: dict[str, Reporter]
    batch: Episodes

    @property
    def ending(self) -> EndingRule: ...

    @ending.setter
    def ending(self, rule: EndingRule) -> None: ...


def hooks_below(wrapper: Wrapper) -> Hooks:
    """Return the hooks of the base env, unless setting them would bypass something."""
    name, base = type(wrapper).__name__, wrapper.env.unwrapped
    if isinstance(base, SyncVectorEnv | AsyncVectorEnv):
        raise ConfigError(
            f"{name} can't sit above {type(base).__name__}, which resets its envs by itself. Put "
            f"it inside, with make_vec(..., wrappers=[{name}]), or use make_vec's default mode."
        )
    if any(isinstance(layer, type(wrapper)) for layer in layers(wrapper.env)):
        raise ConfigError(f"This env already has a {name}, which another would bypass. Use one.")
    return base.hooks
