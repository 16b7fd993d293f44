"""The base class of a scripted policy."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from hylo_core import EnvSpec, TaskSpec


class Expert(ABC):
    """Solves `task` from observations alone, for a whole batch at once.

    A subclass's `__init__` also gets those of the environment's keywords that it names.
    """

    def __init__(self, spec: EnvSpec, task: TaskSpec) -> None:
        self.spec, self.task = spec, task

    @abstractmethod
    def __call__(self, state: Mapping[str, np.ndarray], starts: np.ndarray) -> np.ndarray:
        """Return `(n, …)` actions. `starts` marks the slots that have just begun an episode."""
