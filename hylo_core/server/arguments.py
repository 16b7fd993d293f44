"""What each argument of a request may hold, checked before NumPy or pydantic sees it.

Both expand whatever they are given. An empty array of shape `(10**9, 0)` becomes as many lists,
and one long string among numbers makes every element as wide as itself.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from hylo_core.batch.checks import MAX_BATCH_SIZE
from hylo_core.formats import codec
from hylo_core.protocol.errors import ActionError, ConfigError, SnapshotError
from hylo_core.server.wire import MAX_MESSAGE_BYTES, Fields, levels

_COLUMNS = ("slots", "moving", "choices", "seeds", "episode_indices")
_NUMBERS = {list, bool, int, float}
_JSON = {*_NUMBERS, dict, str, type(None)}
_MAX_ACTION_VALUES = MAX_MESSAGE_BYTES // 8  # they are read as float64
_SNAPSHOT_FRAME = 42  # the offset of the frame: after the magic, the version and the digest


def check_arguments(arguments: Fields) -> None:
    """Looks at no array's contents, so the verdict holds for every frame with the same header."""
    for name, value in arguments.items():
        if name in _COLUMNS:
            _check_column(name, value)
        elif name == "actions":
            _check_actions(value)
        elif name == "action" and isinstance(value, dict):
            _check_action(value)
        elif name == "states":
            if not isinstance(value, list) or not all(isinstance(each, bytes) for each in value):
                raise SnapshotError("states must be a list of bytes, one for each slot.")
        elif name == "blob" and isinstance(value, bytes):
            _check_snapshot(value)
        elif not _holds_only(_JSON, value):
            raise ConfigError(f"{name:.80} must be plain JSON, with no encoded arrays or bytes.")


def _check_column(name: str, value: Any) -> None:
    if isinstance(value, np.ndarray):
        fits = value.ndim == 1 and value.size <= MAX_BATCH_SIZE
    else:
        fits = value is None or _holds_only(_NUMBERS, value)
    if not fits:
        raise ConfigError(f"{name} must be a flat array of numbers, at most one for each slot.")


def _check_actions(value: Any) -> None:
    if not isinstance(value, np.ndarray):
        if not _holds_only(_NUMBERS, value):
            raise ActionError("An action is an array, or a list of numbers.")
    elif value.size > _MAX_ACTION_VALUES:
        raise ActionError(f"Actions may hold {_MAX_ACTION_VALUES} values, not {value.size}.")


def _check_action(action: Fields) -> None:
    for key, value in action.items():
        if key == "data":
            _check_actions(value)
        elif not (key == "meta" and isinstance(value, dict)) and not _holds_only(_JSON, value):
            raise ActionError('An action has an array in "data", and an object in "meta".')


def _check_snapshot(blob: bytes) -> None:
    try:
        stored = codec.unpack(blob[_SNAPSHOT_FRAME:])
    except ValueError:
        return  # `restore` says what is wrong with it
    progress = stored.get("progress") if isinstance(stored, dict) else None
    if not (
        isinstance(progress, dict)
        and all(isinstance(value, (np.ndarray, str)) for value in progress.values())
        and isinstance(stored.get("simulator"), bytes)
        and _holds_only(_JSON, {**stored, "progress": None, "simulator": None})
    ):
        raise SnapshotError("This is not a snapshot. Pass the bytes that snapshot() returned.")


def _holds_only(types: set[type], tree: Any) -> bool:
    return all(types.issuperset(map(type, level)) for level in levels(tree))
