"""One protocol for every robot simulator. Importing this registers the `hylo/…` Gymnasium ids."""

import importlib
from typing import TYPE_CHECKING, Any

from hylo_gym.registry.builtin import register_builtin_environments
from hylo_gym.registry.entries import register
from hylo_gym.registry.upstream import register_upstream_environments

if TYPE_CHECKING:
    from hylo_gym.datasets.exports.lerobot import to_lerobot
    from hylo_gym.datasets.exports.minari import to_minari
    from hylo_gym.datasets.recording import record
    from hylo_gym.datasets.replaying import Replay
    from hylo_gym.datasets.upgrading import upgrade
    from hylo_gym.evaluation.evaluating import evaluate
    from hylo_gym.interfaces.describing import describe
    from hylo_gym.interfaces.foreign import from_gymnasium
    from hylo_gym.interfaces.native import make_native, tasks
    from hylo_gym.interfaces.policy import Policy
    from hylo_gym.learning.dataset import Dataset
    from hylo_gym.policies.experts import expert
    from hylo_gym.viewing.playing import play

__all__ = [
    "Dataset",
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
    "upgrade",
]
__version__ = "0.2.0"
# Each is imported when it is first used, so that registering the ids stays quick.
_SUBMODULES = ("envs", "keyed", "sb3", "wrappers")
_HOMES = {
    "Dataset": "learning.dataset",
    "Policy": "interfaces.policy",
    "Replay": "datasets.replaying",
    "describe": "interfaces.describing",
    "evaluate": "evaluation.evaluating",
    "expert": "policies.experts",
    "from_gymnasium": "interfaces.foreign",
    "make_native": "interfaces.native",
    "play": "viewing.playing",
    "record": "datasets.recording",
    "tasks": "interfaces.native",
    "to_lerobot": "datasets.exports.lerobot",
    "to_minari": "datasets.exports.minari",
    "upgrade": "datasets.upgrading",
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
