"""The errors that hylo-gym raises, and the wording they share."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from pydantic import ValidationError


class HyloError(Exception):
    """The base of every error in hylo-gym."""


class ConfigError(HyloError, ValueError):
    """An id, keyword, seed or slot that makes no sense."""


class ActionError(HyloError, ValueError):
    """An action of the wrong shape, or one that isn't finite. No slot has moved."""


class TaskError(HyloError, ValueError):
    """A task that this environment can't honour."""


class EpisodeError(HyloError, RuntimeError):
    """A call that needs a running episode, made without one."""


class SnapshotError(HyloError, ValueError):
    """A snapshot that is damaged, or of another environment."""


class RecordingError(HyloError, ValueError):
    """A recording that is damaged, or whose replay differs from it."""


class OutputError(HyloError, OSError):
    """A file that can't be written, as on a full disk."""


class CapabilityError(HyloError, RuntimeError):
    """A request for something that the environment doesn't declare."""


class MissingDependencyError(HyloError, ImportError):
    """An optional library is needed. The message gives the install command."""


class EnvironmentFault(HyloError, RuntimeError):  # noqa: N818 - the specification's name
    """The environment itself is broken or out of reach."""


class RecoveryWarning(RuntimeWarning):
    """A worker failed, and is being restarted."""


def unknown(what: str, name: object, choices: Iterable[str]) -> str:
    """Word the refusal of `name`, with the nearest valid choice and all the others."""
    valid = list(choices)
    nearest = difflib.get_close_matches(str(name), valid, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"Unknown {what} {name!r}.{hint} Choices: {', '.join(valid) or 'none'}."


def field_problems(error: ValidationError) -> str:
    """Word a pydantic error on one line, as `field: problem` pairs."""
    return "; ".join(dict.fromkeys(map(_field_problem, error.errors())))


def _field_problem(problem: Any) -> str:
    is_ours = problem["type"] == "value_error"  # pydantic puts a heading before our own words
    words = str(problem["ctx"]["error"]) if is_ours else problem["msg"]
    return f"{'.'.join(map(str, problem['loc']))}: {words}" if problem["loc"] else words


def require(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra of hylo-gym brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingDependencyError(
            f'This needs {error.name}. Install it with: pip install "hylo-gym[{extra}]"'
        ) from error
