"""What a stranger, such as a server's client or a recording, may ask of a factory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hylo_core.protocol.contracts import TaskSpec


def offered_keywords(factory: Any) -> tuple[str, ...]:
    """Return the keywords that the factory says are safe. Any other might name a file or code."""
    offered = getattr(factory, "client_keywords", ())
    offered = (offered,) if isinstance(offered, str) else tuple(offered)
    return (*offered, *getattr(factory, "engine_keywords", ()))


def names_code(spec: TaskSpec, own_tasks: Sequence[TaskSpec]) -> bool:
    """Return whether `spec` would import something that none of `own_tasks` does."""
    is_imported = spec.success.kind == "callable" or bool(spec.success.ref)
    return is_imported and all(spec.success != task.success for task in own_tasks)


def names_file(spec: TaskSpec, own_tasks: Sequence[TaskSpec]) -> bool:
    """Return whether `spec` would open something that none of `own_tasks` does."""
    return spec.init.kind != "seed" and all(spec.init != task.init for task in own_tasks)
