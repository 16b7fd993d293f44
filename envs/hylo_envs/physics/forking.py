"""A Batch's threads don't survive `fork`. In the child, using it is an error and not a hang."""

import os
import weakref
from typing import Any, NoReturn

from hylo_core import EnvironmentFault

threaded: weakref.WeakSet[Any] = weakref.WeakSet()  # whatever has a `batch` with threads
_never_freed: list[object] = []  # since freeing one would hang too


class _LostThreads:
    def __getattr__(self, name: str) -> NoReturn:
        raise EnvironmentFault(
            "This environment's physics threads didn't survive fork. Make the environment in "
            "the child process, or pass threads=1."
        )


def _after_fork() -> None:
    while threaded:
        owner = threaded.pop()
        _never_freed.append(owner.batch)
        owner.batch = _LostThreads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
