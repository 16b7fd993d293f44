"""Checks on what callers hand to a batch. Each raises before anything has changed."""

from __future__ import annotations

from typing import Any

import numpy as np

from hylo_core.batch.rotation_bounds import RotationBounds
from hylo_core.protocol.batches import all_true
from hylo_core.protocol.contracts import BoxSpace, EnvDetails, EnvSpec
from hylo_core.protocol.errors import ActionError, CapabilityError, ConfigError, unknown

MAX_BATCH_SIZE = 2**18
MAX_IMAGE_SIDE = 4096
MAX_IMAGE_BYTES = 2**30  # of one step of a batch. Gymnasium's spaces take four times that


def action_labels(space: BoxSpace, details: EnvDetails) -> tuple[str, ...]:
    """Return the name of each action dimension, or its number if it has none."""
    named = space.semantics.dim_labels if space.semantics else ()
    return named or details.action_labels or tuple(map(str, range(len(space.low))))


def as_numbers(actions: Any) -> np.ndarray:
    """Return `actions` as a float64 array, of any shape."""
    try:
        return np.asarray(actions, np.float64)
    except (TypeError, ValueError) as error:
        raise ActionError(f"An action is an array of numbers, not {actions!r:.80}.") from error


class ActionCheck:
    """Refuses a batch of actions that is misshapen or not finite, and clips the rest."""

    def __init__(
        self, space: BoxSpace, labels: tuple[str, ...], batch_size: int, each_axis: bool = False
    ) -> None:
        """A rotation is brought within bounds as a whole, unless it is clipped on `each_axis`."""
        self._rotations = [] if each_axis else RotationBounds.of(space)
        self._labels = labels
        self._shape = (batch_size, *space.shape)
        # A row for each slot: NumPy is quickest on operands of one shape.
        self._low = np.tile(np.nan_to_num(space.low), batch_size).reshape(self._shape)
        self._high = np.tile(np.nan_to_num(space.high), batch_size).reshape(self._shape)

    def __call__(self, actions: Any) -> np.ndarray:
        """Return a clipped float64 copy."""
        actions = as_numbers(actions)
        if actions.shape != self._shape:
            raise ActionError(self._describe_shape(actions.shape))
        clipped = np.fmin(np.fmax(actions, self._low), self._high)  # changes a NaN too
        if clipped.tobytes() == actions.tobytes():
            return clipped
        if not all_true(np.isfinite(actions)):
            rows = actions.reshape(len(actions), -1)
            slot, dimension = np.argwhere(~np.isfinite(rows))[0]
            raise ActionError(
                f"Action {self._labels[dimension]!r} of slot {slot} is {rows[slot, dimension]}. "
                "Actions must be finite; no slot has moved."
            )
        for rotation in self._rotations:
            clipped[:, rotation.columns] = rotation.fit(actions)
        return clipped

    def _describe_shape(self, shape: tuple[int, ...]) -> str:
        labels = ", ".join(self._labels)
        if self._shape[0] == 1 and shape[:1] == (1,) and len(shape) > 1:
            return f"Expected an action of shape {self._shape[1:]} ({labels}), got {shape[1:]}."
        return f"Expected actions of shape {self._shape}, ({labels}) for each slot, got {shape}."


def check_slots(env_ids: Any, batch_size: int) -> np.ndarray:
    """Return `env_ids` as an array of distinct slot numbers. None stands for all."""
    if env_ids is None:
        return np.arange(batch_size)
    slots = np.asarray(env_ids)
    if slots.ndim == 1 and (slots.dtype.kind in "iu" or not slots.size):
        listed = slots.tolist()
        distinct = len(set(listed)) == len(listed)
        if distinct and (not listed or (min(listed) >= 0 and max(listed) < batch_size)):
            return slots.astype(np.intp, copy=False)
    raise ConfigError(
        f"env_ids must list distinct integers from 0 to {batch_size - 1}, not {env_ids!r:.80}."
    )


def check_capability(spec: EnvSpec, capability: str) -> None:
    if not getattr(spec.capabilities, capability):
        raise CapabilityError(f"{spec.name} doesn't declare {capability!r}.")


def check_camera(details: EnvDetails, camera: Any, width: Any, height: Any) -> tuple[int, int]:
    """Return the width and height of a frame that can be rendered."""
    if not isinstance(camera, str) or (details.camera_names and camera not in details.camera_names):
        raise ConfigError(unknown("camera", camera, details.camera_names))
    return check_count("width", width, MAX_IMAGE_SIDE), check_count(
        "height", height, MAX_IMAGE_SIDE
    )


def check_image_bytes(slots: int, each: int) -> None:
    if slots * each > MAX_IMAGE_BYTES:
        raise ConfigError(
            f"The images of {slots:,} slots would take {slots * each / 2**30:.1f} GiB a step, "
            f"and the limit is {MAX_IMAGE_BYTES // 2**30}. Use fewer slots, or smaller images."
        )


def check_count(name: str, value: Any, limit: int) -> int:
    """Return `value` as a Python integer from 1 to `limit`."""
    is_integer = isinstance(value, (int, np.integer)) and not isinstance(value, bool)
    if not is_integer or not 1 <= value <= limit:
        raise ConfigError(f"{name} must be an integer from 1 to {limit}, not {value!r:.80}.")
    return int(value)
