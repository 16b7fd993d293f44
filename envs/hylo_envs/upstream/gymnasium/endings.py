"""What an env means by `terminated`. Each rule returns success, or None, and a reason to fail."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hylo_core import ConfigError
from hylo_core.batch.factories import load
from hylo_core.protocol.errors import unknown


def libero(terminated: bool, info: Mapping[str, Any]) -> tuple[bool, str]:
    return terminated, ""


def robocasa(terminated: bool, info: Mapping[str, Any]) -> tuple[bool, str]:
    return bool(info["success"]), ""


def maniskill(terminated: bool, info: Mapping[str, Any]) -> tuple[bool, str]:
    success = bool(info["success"])
    return success, "fail" if terminated and not success else ""


_CONVENTIONS = {rule.__name__: rule for rule in (libero, robocasa, maniskill)}


def read(endings: Any) -> Any:
    """Take a convention's name, a function, or "module:function"."""
    if callable(endings) or (isinstance(endings, str) and ":" in endings):
        return load(endings)
    if not isinstance(endings, str) or endings not in _CONVENTIONS:
        raise ConfigError(f"{unknown('endings', endings, _CONVENTIONS)} Or pass a function.")
    return _CONVENTIONS[endings]
