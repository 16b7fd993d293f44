"""What the engine needs from a physics back end."""

import numpy as np


class World:
    """The world of a task that moves its own arrays. A back end overrides every method."""

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the live `(n, …)` arrays that hold the whole state of each slot."""
        return {}

    def clear(self, slots: np.ndarray) -> None:
        """Put `slots` in the model's default state, leaving nothing of their last episode."""

    def refresh(self, slots: np.ndarray) -> None:
        """Bring what is derived from the state up to date, after the state was written."""

    def step(self, moving: np.ndarray | None) -> dict[int, str]:
        """Advance the mask `moving` (None: all) by a control step.

        Return what went wrong in each slot that diverged. Such a slot stays where it was.
        """
        return {}

    def fingerprint(self) -> str:
        """Return a digest of the physical model."""
        return ""

    def close(self) -> None:
        """Free threads and graphics."""
