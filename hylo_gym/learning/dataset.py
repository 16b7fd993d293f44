"""A recording as a torch Dataset."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import torch

from hylo_core import RecordingError
from hylo_core.batch.checks import check_count
from hylo_gym.datasets.replaying import Replay

_MAX_WINDOW = 1000  # steps


class Dataset(torch.utils.data.Dataset[dict[str, Any]]):
    """An item for each step of a recording: what was seen up to it, and what was done from it on.

    `observations` has the last `history` steps, as the env gives them, and `actions` the next
    `chunk`. Where a window passes an end of its episode that end repeats, and `is_padding` marks
    such actions. It takes `Replay`'s keywords, and holds the episodes in memory.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        history: int = 1,
        chunk: int = 1,
        outcomes: Collection[str] = ("success", "unjudged"),
        **keywords: Any,
    ) -> None:
        self._back = np.arange(1 - check_count("history", history, _MAX_WINDOW), 1)
        self._ahead = np.arange(check_count("chunk", chunk, _MAX_WINDOW))
        with Replay(path, outcomes=outcomes, **keywords) as replay:
            episodes, self.spec = list(replay), replay.view.spec
        if not episodes:
            raise RecordingError(f"{path} has no episode whose outcome is among {[*outcomes]}.")
        lengths = np.array([len(each.actions) for each in episodes])
        self._episode = np.repeat(np.arange(len(episodes)), lengths)
        self._last, self._first = lengths.cumsum() - 1, lengths.cumsum() - lengths
        self._instructions = [each.instruction for each in episodes]
        self.actions = np.concatenate([each.actions for each in episodes], dtype=np.float32)
        self.observations = _before_each_action([each.observations for each in episodes])

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        episode = self._episode[index]
        seen, done = np.maximum(index + self._back, self._first[episode]), index + self._ahead
        return {
            "observations": _each(self.observations, lambda rows: torch.from_numpy(rows[seen])),
            "actions": torch.from_numpy(self.actions[np.minimum(done, self._last[episode])]),
            "is_padding": torch.from_numpy(done > self._last[episode]),
            "instruction": self._instructions[episode],
        }

    def chunks(self) -> np.ndarray:
        """Return every item's `actions` at once."""
        ahead = np.arange(len(self))[:, None] + self._ahead
        return self.actions[np.minimum(ahead, self._last[self._episode, None])]

    def statistics(self) -> dict[str, Any]:
        """Return the mean, std, min and max of each value. An image has them for each channel."""
        return {
            "observations": _each(self.observations, _summary),
            "actions": _summary(self.actions),
        }


def _before_each_action(episodes: list[Any]) -> Any:
    if isinstance(episodes[0], Mapping):
        return {key: _before_each_action([each[key] for each in episodes]) for key in episodes[0]}
    return np.concatenate([rows[:-1] for rows in episodes])


def _each(observations: Any, function: Any) -> Any:
    if isinstance(observations, Mapping):
        return {key: function(rows) for key, rows in observations.items()}
    return function(observations)


def _summary(rows: np.ndarray) -> dict[str, torch.Tensor]:
    over = (0, 1, 2) if rows.ndim == 4 else (0,)
    mean = rows.mean(over, float)
    # In parts, since images as floats would take many times their memory.
    parts = np.array_split(rows, rows.size // 2**22 + 1)
    variance = sum(((part - mean) ** 2).sum(over) for part in parts) * mean.size / rows.size
    found = {"mean": mean, "std": np.sqrt(variance), "min": rows.min(over), "max": rows.max(over)}
    return {name: torch.tensor(values, dtype=torch.float32) for name, values in found.items()}
