"""Plain data that Python objects keep between steps, such as a kitchen appliance's timer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core import SnapshotError
from hylo_core.formats import codec

_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "dict": dict}


class Attributes:
    """Tells which attributes of `owners` have changed since it was made, and sets them again."""

    def __init__(self, owners: Mapping[str, Any]) -> None:
        self._owners, self._first = owners, _read(owners)

    def save(self) -> list[Any]:
        changed = _read(self._owners).items() - self._first.items()
        return [[*place, value] for place, value in sorted(changed)]

    def load(self, saved: list[Any]) -> None:
        for owner, name, value in saved:
            if owner not in self._owners:
                raise SnapshotError(f"This snapshot has a {owner!r:.80}, and this scene has none.")
            vars(self._owners[owner])[name] = _untagged(codec.unpack(value))


def _read(owners: Mapping[str, Any]) -> dict[tuple[str, str], bytes]:
    found = {}
    for owner, thing in owners.items():
        for name, value in vars(thing).items():
            try:
                found[owner, name] = codec.pack(_tagged(value))
            except TypeError:
                continue  # a part of the scene, which a reset builds again
    return found


def _tagged(value: Any) -> Any:
    """JSON alone would turn tuples into lists, and numbers that are keys into text."""
    kind = next((name for name, kind in _CONTAINERS.items() if type(value) is kind), None)
    if kind:
        return [kind, [_tagged(item) for item in (value.items() if kind == "dict" else value)]]
    is_array = isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biuf"
    if is_array or value is None or isinstance(value, (int, float, str)):
        return value
    raise TypeError("not plain data")


def _untagged(value: Any) -> Any:
    if isinstance(value, list):
        return _CONTAINERS[value[0]](map(_untagged, value[1]))
    return value
