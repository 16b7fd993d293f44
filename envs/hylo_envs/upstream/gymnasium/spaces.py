"""Gymnasium's spaces as our specs, and its observations as our state and images."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pydantic import ValidationError

from hylo_core import BoxSpace, ConfigError, ObservationSpec
from hylo_core.protocol.errors import field_problems


class Splitter:
    """Nested keys are joined with an underscore. An HWC uint8 Box is a camera."""

    def __init__(self, space: Any) -> None:
        self._leaves = {
            "_".join(path) or "observation": (path, leaf) for path, leaf in _leaves(space, ())
        }
        shapes, cameras = {}, {}
        for key, (_, leaf) in self._leaves.items():
            if leaf.dtype == np.uint8 and leaf.shape[2:] == (3,):
                cameras[key] = leaf.shape
            elif leaf.is_np_flattenable:
                shapes[key] = (spaces.flatdim(leaf),)
            else:
                raise ConfigError(f"The observation {key!r} is {leaf}, which has no fixed size.")
        self.spec = ObservationSpec(state=shapes, cameras=cameras)

    def __call__(self, observation: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the state and the images."""
        state, images = {}, {}
        for key, (path, leaf) in self._leaves.items():
            value = functools.reduce(operator.getitem, path, observation)
            if key in self.spec.cameras:
                images[key] = value
            else:  # `flatten` would cast to a Box's dtype, which may be narrower than the values
                is_box = isinstance(leaf, spaces.Box)
                state[key] = np.ravel(value) if is_box else spaces.flatten(leaf, value)
        return state, images


def _leaves(space: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(space, Mapping):
        for key, part in space.items():
            yield from _leaves(part, (*path, key))
    else:
        yield path, space


def action_space(env_id: str, space: Any, semantics: Any) -> BoxSpace:
    if not isinstance(space, spaces.Box) or space.dtype not in (np.float32, np.float64):
        raise ConfigError(f"{env_id} takes {space}, and only a Box of floats can be a Hylo action.")
    try:
        return BoxSpace(
            shape=space.shape,
            low=space.low.ravel().tolist(),
            high=space.high.ravel().tolist(),
            semantics=semantics,
            dtype=space.dtype.name,
        )
    except ValidationError as error:
        raise ConfigError(f"semantics doesn't fit {space}: {field_problems(error)}.") from error
