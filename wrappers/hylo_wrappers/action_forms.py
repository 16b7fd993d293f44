"""The same actions in other forms: by name, by number, or several at a time."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from hylo_core import ActionError, ConfigError, EpisodeError
from hylo_core.batch.checks import as_numbers, check_count
from hylo_core.protocol.batches import all_true
from hylo_core.protocol.errors import unknown
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import AnyEnv, action_box, layers
from hylo_wrappers.hooks import hooks_below
from hylo_wrappers.trees import as_batch_of_one

MAX_DISCRETE_ACTIONS = 2**16
MAX_CHUNK_SIZE = 4096


class NamedActions(Wrapper):
    """Takes a Dict with an entry for each label (`eef_pos/x`) or each component (`eef_pos`)."""

    def __init__(self, env: AnyEnv, by: Literal["label", "component"] = "label") -> None:
        super().__init__(env)
        box, inner = self.needs_actions(), self.description
        if by not in ("label", "component"):
            raise ConfigError(unknown("way to name actions:", by, ["label", "component"]))
        if len(inner.spec.action.shape) != 1:
            raise ConfigError(f"NamedActions needs a flat action, not {inner.spec.action.shape}.")
        self._columns: dict[str, list[int]] = {}
        for column, label in enumerate(inner.action_labels):
            name = label if by == "label" else label.partition("/")[0]
            self._columns.setdefault(name, []).append(column)
        self._order = np.argsort(np.concatenate(list(self._columns.values())))
        self._leading_shape = self.batch_shape + box.shape[:-1]
        space = spaces.Dict(
            [
                (name, spaces.Box(box.low[..., columns], box.high[..., columns]))
                for name, columns in self._columns.items()
            ]
        )
        self.redescribe(replace(inner, action_space=space, actions_changed_by="NamedActions"))

    def transform_action(self, action: Any) -> np.ndarray:
        if not isinstance(action, Mapping):
            raise ActionError(f"Expected a dict of {list(self._columns)}, not {action!r:.80}.")
        if action.keys() != self._columns.keys():
            for name in action.keys() - self._columns.keys():
                raise ActionError(unknown("action", name, self._columns))
            raise ActionError(f"The action lacks {sorted(self._columns.keys() - action.keys())}.")
        parts = [self._part(name, as_numbers(action[name])) for name in self._columns]
        return np.concatenate(parts, axis=-1).take(self._order, axis=-1)

    def _part(self, name: str, values: np.ndarray) -> np.ndarray:
        shape = (*self._leading_shape, len(self._columns[name]))
        if values.shape == shape:
            return values
        if (*values.shape, 1) == shape:
            return values[..., None]
        raise ActionError(f"Expected {name!r} to have shape {shape}, not {values.shape}.")


class DiscreteActions(Wrapper):
    """Takes the number of a row of `self.actions`.

    Args:
        bins: the rows are every combination of this many even steps in each dimension.
        actions: a table of rows to use instead.
        mask: from `(n, …)` observations and the table, to `(n, rows)` booleans that
            `action_masks()` returns. By default every action is allowed.
    """

    def __init__(
        self,
        env: AnyEnv,
        bins: int = 3,
        actions: ArrayLike | None = None,
        mask: Callable[[Any, np.ndarray], ArrayLike] | None = None,
    ) -> None:
        super().__init__(env)
        box = self.needs_actions()
        self.actions = _grid(box, bins) if actions is None else as_numbers(actions).copy()
        is_table = self.actions.size and self.actions.shape[1:] == box.shape
        if not (is_table and np.isfinite(self.actions).all()):
            raise ConfigError(f"actions must be a table of finite rows of shape {box.shape}.")
        if not (mask is None or callable(mask)):
            raise ConfigError(
                f"mask must be a function of the observations and the table, not {mask!r:.80}."
            )
        self._mask = mask
        self._masks = None if mask else np.ones((*self.batch_shape, len(self.actions)), bool)
        space = spaces.Discrete(len(self.actions))
        self.redescribe(
            replace(self.description, action_space=space, actions_changed_by="DiscreteActions")
        )

    def action_masks(self) -> np.ndarray:
        """Return which actions the latest observation allows, as MaskablePPO asks."""
        if self._masks is None:
            raise EpisodeError("There is no action mask before the first reset.")
        return self._masks.copy()

    def transform_action(self, action: Any) -> np.ndarray:
        numbers, count = np.asarray(action), len(self.actions)
        is_whole = numbers.dtype.kind in "iu" and numbers.shape == self.batch_shape
        # As unsigned, a negative number is a huge one.
        if not (is_whole and all_true(numbers.astype(np.uint64) < count)):
            raise ActionError(
                f"Expected integers from 0 to {count - 1} of shape {self.batch_shape}, "
                f"not {action!r:.80}."
            )
        return self.actions.take(numbers, axis=0)

    def transform_observation(self, observation: Any, info: dict[str, Any]) -> Any:
        if self._mask:
            batch = observation if self.batch_shape else as_batch_of_one(observation)
            masks = np.array(self._mask(batch, self.actions), bool)
            shape = (*(self.batch_shape or (1,)), len(self.actions))
            if masks.shape != shape:
                raise ConfigError(f"The mask function must return {shape}, not {masks.shape}.")
            self._masks = masks if self.batch_shape else masks[0]
        return observation


def _grid(box: spaces.Box, bins: int) -> np.ndarray:
    bins = check_count("bins", bins, MAX_DISCRETE_ACTIONS)
    if bins < 2 or bins**box.low.size > MAX_DISCRETE_ACTIONS:
        raise ConfigError(
            f"{bins} bins in each of {box.low.size} dimensions must make from 2 to "
            f"{MAX_DISCRETE_ACTIONS} actions. Change bins, or pass a table as actions=."
        )
    steps = np.linspace(box.low.ravel(), box.high.ravel(), bins, dtype=np.float64).T
    return np.array(list(itertools.product(*steps))).reshape(-1, *box.shape)


class ActionChunks(Wrapper):
    """One step runs `size` actions and sums their rewards. A slot stops at its episode's end.

    The horizon still counts single actions. Cameras render once, after the last.
    """

    def __init__(self, env: AnyEnv, size: int) -> None:
        super().__init__(env)
        hooks, size = hooks_below(self), check_count("size", size, MAX_CHUNK_SIZE)
        *between, _ = layers(env)
        for layer in between:
            if not _ignores_steps(layer):
                name = type(layer).__name__
                raise ConfigError(
                    f"ActionChunks runs its actions in the base env, and would bypass {name}. "
                    f"Wrap in this order: {name}(ActionChunks(env))."
                )
        # TimeLimit would count chunks, so the base env takes its limit over.
        limits = [w._max_episode_steps for w in between if isinstance(w, gym.wrappers.TimeLimit)]
        if limits:
            hooks.batch.limit_steps(min(*limits, hooks.batch.horizon_of(hooks.task)))
        hooks.chunk_size = size
        space = action_box(self.description.spec.action, size)
        self.redescribe(replace(self.description, action_space=space, chunk_size=size))


def _ignores_steps(layer: object) -> bool:
    if isinstance(layer, Wrapper):
        return not layer.reads_steps and type(layer).transform_action is Wrapper.transform_action
    return isinstance(
        layer,
        gym.ObservationWrapper
        | gym.vector.VectorObservationWrapper
        | gym.wrappers.HumanRendering
        | gym.wrappers.OrderEnforcing
        | gym.wrappers.PassiveEnvChecker
        | gym.wrappers.RenderCollection
        | gym.wrappers.TimeLimit,
    )
