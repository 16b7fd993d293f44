"""Gymnasium's vector `info`, in which each key has a `_key` mask of the slots that report it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core.protocol.batches import all_true


def with_masks(columns: Mapping[str, np.ndarray], batch_size: int) -> dict[str, Any]:
    """Return the info in which every slot reports every one of `columns`."""
    info, everyone = dict(columns), np.empty(batch_size, bool)
    everyone.fill(True)
    for key in columns:
        info["_" + key] = everyone.copy()
    return info


def with_rows(
    info: dict[str, Any], slots: np.ndarray, rows: Mapping[str, np.ndarray], batch_size: int
) -> dict[str, Any]:
    """Change `info` so that `slots` report `rows` and nothing else, and return it."""
    for key in info:
        if key not in rows and "_" + key in info:
            info[key][slots] = None if info[key].dtype == object else 0
            info["_" + key][slots] = False
    return add_rows(info, slots, rows, batch_size)


def add_rows(
    info: dict[str, Any], slots: np.ndarray, rows: Mapping[str, np.ndarray], batch_size: int
) -> dict[str, Any]:
    """Change `info` so that `slots` report `rows` too, and return it."""
    for key, values in rows.items():
        if key not in info:
            blank = np.empty if values.dtype == object else np.zeros  # None, as in SyncVectorEnv
            info[key] = blank((batch_size, *values.shape[1:]), values.dtype)
            info["_" + key] = np.zeros(batch_size, bool)
        info[key][slots] = values
        info["_" + key][slots] = True
    return info


def latest(info: Mapping[str, Any], key: str, before: np.ndarray | None) -> np.ndarray:
    """Return a copy of `info[key]`, with the rows of `before` where it isn't reported."""
    values, mask = np.array(info[key]), info.get("_" + key)
    if mask is not None and before is not None and not all_true(mask):  # a partial reset
        values[~mask] = before[~mask]
    return values
