"""JSON values that refuse a write, for the params of a task that is in use."""

from __future__ import annotations

import copy
from typing import Any, Dict, List

from hylo_core.protocol.errors import TaskError


def _refuse(*_: Any, **__: Any) -> Any:
    raise TaskError(
        "These params are in use, so they can't be changed in place. Call the env's "
        "set_params(name=value), or make another task with spec.with_params(name=value)."
    )


class _FrozenDict(Dict[str, Any]):
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a copy is its owner's to change


class _FrozenList(List[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = append = clear = extend = _refuse
    insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def frozen(value: Any) -> Any:
    if isinstance(value, (_FrozenDict, _FrozenList)):
        return value
    if isinstance(value, dict):
        return _FrozenDict({key: frozen(item) for key, item in value.items()})
    return _FrozenList(map(frozen, value)) if isinstance(value, list) else copy.copy(value)
