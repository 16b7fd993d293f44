"""Several workers' replies as one, with the columns that a single batch would have given."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hylo_core.envserver.columns import widen
from hylo_core.envserver.wire import Fields
from hylo_core.lifting import stack_column


def join(replies: list[Fields], sizes: Sequence[int], order: np.ndarray | None = None) -> Fields:
    """Join replies of `sizes` rows, and take the rows in `order`."""
    if len(replies) == 1:
        return replies[0]
    joined = {}
    for name in dict.fromkeys(name for reply in replies for name in reply):
        column = _join_column(name, [reply.get(name) for reply in replies], sizes)
        is_reordered = order is not None and isinstance(column, np.ndarray)
        joined[name] = column[order] if is_reordered else column
    return joined


def _join_column(name: str, parts: list[Any], sizes: Sequence[int]) -> Any:
    kinds = set(map(type, parts))
    if kinds == {np.ndarray}:
        return np.concatenate(parts)
    if kinds in ({str}, {type(None)}) and len(set(parts)) == 1:
        return parts[0]
    columns = list(map(widen, parts, sizes, strict=True))
    if name == "instruction" or (np.ndarray not in kinds and type(None) not in kinds):
        return np.concatenate(columns)
    # Some workers' environments lack the key.
    return stack_column(name, [value for column in columns for value in column])
