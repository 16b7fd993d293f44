"""One protocol for every robot simulator. Importing this registers the `hylo/…` Gymnasium ids."""

import importlib
from typing import TYPE_CHECKING, Any

from hylo_gym.builtin import register_builtin_environments
from hylo_gym.registry import register
from hylo_gym.upstream import register_upstream_environments

if TYPE_CHECKING:
    from hylo_gym.describing import describe
    from hylo_gym.evaluation.evaluating import evaluate
    from hylo_gym.foreign import from_gymnasium
    from hylo_gym.native import make_native, tasks
    from hylo_gym.policies import Policy, expert
    from hylo_gym.recording.exports import to_lerobot, to_minari
    from hylo_gym.recording.recording import record
    from hylo_gym.recording.replaying import Replay
    from hylo_gym.viewing.playing import play

__all__ = [
    "Policy",
    "Replay",
    "describe",
    "evaluate",
    "expert",
    "from_gymnasium",
    "make_native",
    "play",
    "record",
    "register",
    "tasks",
    "to_lerobot",
    "to_minari",
]
__version__ = "0.2.0"
# Each is imported when it is first used, so that registering the ids stays quick.
_SUBMODULES = ("envs", "keyed", "sb3", "wrappers")
_HOMES = {
    "Policy": "policies",
    "Replay": "recording.replaying",
    "describe": "describing",
    "evaluate": "evaluation.evaluating",
    "expert": "policies",
    "from_gymnasium": "foreign",
    "make_native": "native",
    "play": "viewing.playing",
    "record": "recording.recording",
    "tasks": "native",
    "to_lerobot": "recording.exports",
    "to_minari": "recording.exports",
}

register_builtin_environments()
register_upstream_environments()


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
