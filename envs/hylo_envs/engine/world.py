"""What the engine needs from a physics back end."""

import numpy as np

from hylo_core import ConfigError

# Begins the name of an array that a snapshot may lack, since a slot can go on without it.
MEMORY = "memory."


class KeepsLiveArrays:
    """Refuses `x.name = values` where `x.name[:] = values` was meant, which would do nothing."""

    def is_live(self, array: np.ndarray) -> bool:
        return True

    def __setattr__(self, name: str, value: object) -> None:
        old = vars(self).get(name)
        if isinstance(old, np.ndarray) and value is not old and self.is_live(old):
            raise ConfigError(
                f"The engine holds the array {name!r}, so it can't be replaced. Write into it: "
                f"{name}[:] = ..."
            )
        super().__setattr__(name, value)


class World(KeepsLiveArrays):
    """The state that the engine steps. This base is empty, for a task that has no physics."""

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the live `(n, …)` arrays that hold the whole state of each slot."""
        return {}

    def named_arrays(self) -> dict[str, np.ndarray]:
        """Return live views of that state, under names that a later version still knows.

        They leave out what only makes the next step repeat to the last bit.
        """
        return {}

    def clear(self, slots: np.ndarray) -> None:
        """Put `slots` in the model's default state, leaving nothing of their last episode."""

    def settle(self) -> None:
        """Bring what is derived from the model up to date, after a task has varied that."""

    def check_model(self, for_good: bool) -> None:
        """Refuse a task's write to the model that all slots share: so far, or also from now on."""

    def refresh(self, slots: np.ndarray) -> None:
        """Bring what is derived from the state up to date, after the state was written."""

    def resume(self, slots: np.ndarray) -> None:
        """The same, after `arrays` were restored from a snapshot."""
        self.refresh(slots)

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
