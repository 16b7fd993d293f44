"""The rewards of each env's running episode."""

import numpy as np


class RewardLog:
    def __init__(self, count: int) -> None:
        self.lengths = np.zeros(count, np.intp)
        self._slots, self._rewards = np.arange(count), np.zeros((count, 16))

    def add(self, rewards: np.ndarray, counted: np.ndarray) -> None:
        """Append a reward to each env in the mask `counted`."""
        if self.lengths.max() == self._rewards.shape[1]:
            self._rewards = np.hstack([self._rewards, np.zeros_like(self._rewards)])
        self._rewards[self._slots, self.lengths] = rewards
        self.lengths += counted

    def clear(self, slots: np.ndarray | int) -> None:
        self.lengths[slots] = 0

    def take(self, slot: int) -> np.ndarray:
        """Return an env's rewards, and forget them."""
        rewards = self._rewards[slot, : self.lengths[slot]].copy()
        self.clear(slot)
        return rewards
