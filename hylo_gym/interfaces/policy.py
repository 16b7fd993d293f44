"""What every interface means by a policy."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np


class Policy(Protocol):
    """A batched callable, from observations, starts and instructions to actions."""

    def __call__(
        self, observations: Any, starts: np.ndarray, instructions: Sequence[str | None], /
    ) -> np.ndarray:
        """Return `(n, …)` actions. `starts` marks the slots that have just begun an episode."""
