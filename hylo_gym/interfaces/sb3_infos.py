"""From Gymnasium's vector info to the dict for each slot that Stable-Baselines3 wants."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core.protocol.batches import all_true


def slot_infos(
    info: Mapping[str, Any], slots: np.ndarray | slice, count: int
) -> list[dict[str, Any]]:
    """Return an info for each of the `count` `slots`, with the keys that it reports."""
    shared: dict[str, Any] = {}
    varying: list[tuple[str, np.ndarray, np.ndarray]] = []
    for key, column in info.items():
        if key.startswith("_") or key in ("final_obs", "final_info"):
            continue
        mask = info["_" + key][slots] if "_" + key in info else np.ones(count, bool)
        if isinstance(column, Mapping):
            varying.append((key, np.array(slot_infos(column, slots, count), object), mask))
            continue
        values = column[slots]
        # Copying a template is far quicker than setting a key, and most columns are constant.
        if values.ndim == 1 and all_true(mask) and _is_constant(values):
            shared[key] = values.item(0)
        else:
            varying.append((key, values, mask))
    infos = list(map(dict.copy, itertools.repeat(shared, count)))
    for key, values, mask in varying:
        targets = infos if all_true(mask) else list(itertools.compress(infos, mask))
        rows = values[mask]
        for target, value in zip(targets, rows.tolist() if rows.ndim == 1 else rows, strict=True):
            target[key] = value
    return infos


def _is_constant(values: np.ndarray) -> bool:
    data = values.tobytes()  # for objects these are addresses, and only strings may be shared
    is_shareable = values.dtype != object or isinstance(values[0], str)
    return is_shareable and data == data[: values.itemsize] * len(values)
