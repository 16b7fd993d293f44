"""Gymnasium's vector `info`, as one dict for each env."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_gym.interfaces.relayrl.results import Info


def split_info(info: Mapping[str, Any], count: int) -> list[Info]:
    """Give each env the keys that it reported. What isn't a column goes to all of them."""
    infos: list[Info] = [{} for _ in range(count)]
    for key, column in info.items():
        if key.startswith("_") and key[1:] in info:
            continue
        values: list[Any]
        if isinstance(column, Mapping):
            values = split_info(column, count)
        elif isinstance(column, np.ndarray) and column.shape[:1] == (count,):
            values = column.tolist() if column.ndim == 1 else list(column.copy())
        else:
            values = [column] * count
        reported = info.get(f"_{key}")
        for slot in range(count) if reported is None else np.flatnonzero(reported).tolist():
            infos[slot][key] = values[slot]
    return infos
