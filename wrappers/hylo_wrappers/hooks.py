"""What a wrapper sets on the base env, when its job can't be done above an autoreset."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from hylo_core import EndingRule, TaskArray

# From `(k,)` uint64 slot seeds and counts of episodes since seeding, to those slots' next tasks.
TaskSource = Callable[[np.ndarray, np.ndarray], TaskArray]


class Hooks(Protocol):
    """The `hooks` attribute of our Env and VectorEnv."""

    task_source: TaskSource
    chunk_size: int | None  # if set, a step takes that many actions for each slot

    @property
    def ending(self) -> EndingRule: ...

    @ending.setter
    def ending(self, rule: EndingRule) -> None: ...

    def limit_steps(self, max_episode_steps: int) -> None:
        """Truncate every episode after that many single actions."""
