"""The last few observations as one."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from hylo_core import ConfigError
from hylo_core.batch.checks import check_count
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import AnyEnv

MAX_STEPS = 1024


class Stack:
    """The last `steps` values of each slot, oldest first, joined along their last axis."""

    def __init__(self, steps: int) -> None:
        self._steps, self.values = steps, dict[Any, np.ndarray]()

    def push(self, observation: Any, moved: Any, starts: Any) -> None:
        """`moved` masks the slots that have a new value, and `starts` those that forget the old."""
        parts = observation.items() if isinstance(observation, dict) else [(None, observation)]
        for key, newest in parts:
            *leading, width = newest.shape
            if key not in self.values or self.values[key].shape[:-1] != tuple(leading):
                self.values[key] = np.zeros((*leading, width * self._steps), newest.dtype)
            kept = self.values[key]
            kept[starts] = 0
            shifted = np.concatenate([kept[..., width:], newest], axis=-1)
            if not np.all(moved):
                shifted[~moved] = kept[~moved]
            self.values[key] = shifted

    def read(self) -> Any:
        copies = {key: values.copy() for key, values in self.values.items()}
        return copies.get(None, copies)


class History(Wrapper):
    """Joins the last `steps` observations along their last axis, oldest first.

    A state of 10 values becomes `10 * steps`, and an RGB image gets `3 * steps` channels. What
    came before the episode's start is zeros. Stable-Baselines3's `VecFrameStack` gives the same.
    """

    changes_observations = reads_steps = True

    def __init__(self, env: AnyEnv, steps: int = 4) -> None:
        super().__init__(env)
        steps, inner = check_count("steps", steps, MAX_STEPS), self.description
        self._stack = Stack(steps)
        space = _stacked(inner.observation_space, steps)
        self.redescribe(
            replace(inner, observation_space=space, layout={}, observations_changed_by="History")
        )

    def remember(self, observation: Any, moved: np.ndarray, starts: np.ndarray) -> None:
        self._stack.push(observation, *(mask.reshape(self.batch_shape) for mask in (moved, starts)))

    def transform_observation(self, observation: Any, info: dict[str, Any]) -> Any:
        return self._stack.read()


def _stacked(space: spaces.Space[Any], steps: int, is_part: bool = False) -> spaces.Space[Any]:
    if isinstance(space, spaces.Dict) and not is_part:
        return spaces.Dict([(key, _stacked(part, steps, True)) for key, part in space.items()])
    if not (isinstance(space, spaces.Box) and space.shape):
        raise ConfigError(f"History takes a Box, or a flat Dict of them, and not {space}.")
    low, high = np.tile(np.minimum(space.low, 0), steps), np.tile(np.maximum(space.high, 0), steps)
    return spaces.Box(low, high, dtype=space.dtype.type)
