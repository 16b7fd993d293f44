"""Driving an env with a policy that was trained for other actions."""

import math
from typing import Any

import numpy as np

from hylo_core import ActionError, BoxSpace, ConfigError, EpisodeError
from hylo_core.batch.checks import ActionCheck, as_numbers
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import AnyEnv


class AdaptActions(Wrapper):
    """Takes actions in `source`, and gives the env the same physical commands in its own space.

    It reorders labels, rescales by `max_step`, and converts grippers, rotations, and absolute to
    delta and back. Anything else is refused here, with each difference listed.
    """

    def __init__(self, env: AnyEnv, source: BoxSpace) -> None:
        from hylo_wrappers.conversion import Conversion  # SciPy is slow to import

        super().__init__(env)
        box, inner = self.needs_actions(), self.description
        if not isinstance(source, BoxSpace):
            raise ConfigError(
                f"source must be a BoxSpace, as in describe(env).spec.action, not {source!r:.80}."
            )
        self._convert = Conversion(source, inner.spec.action, inner.spec.observation.state)
        if self._convert.measured:
            self.needs_observations()
            if inner.chunk_size:
                raise ConfigError(
                    "Absolute and delta actions convert by the pose before each action, which "
                    "ActionChunks doesn't show. Give the env the policy's control_mode instead."
                )
        self._leading_shape = self.batch_shape + box.shape[:-1]
        self._measured: np.ndarray | None = None
        self.redescribe(inner.with_action(source))
        labels = self.description.action_labels
        self._check = ActionCheck(
            source, labels, math.prod(self._leading_shape), inner.details.clips_each_axis
        )

    def transform_action(self, action: Any) -> np.ndarray:
        actions, labels = as_numbers(action), self.description.action_labels
        if actions.shape != (shape := (*self._leading_shape, len(labels))):
            raise ActionError(f"Expected shape {shape} ({', '.join(labels)}), got {actions.shape}.")
        if self._convert.measured and self._measured is None:
            raise EpisodeError("No episode is running. Call reset first.")
        rows = self._convert(self._check(actions.reshape(-1, len(labels))), self._measured)
        return rows.reshape(*self._leading_shape, -1)

    def transform_observation(self, observation: Any, info: dict[str, Any]) -> Any:
        if self._convert.measured:
            parts = [self.description.read(observation, key) for key in self._convert.measured]
            self._measured = np.atleast_2d(np.concatenate(parts, axis=-1, dtype=np.float64))
        return observation
