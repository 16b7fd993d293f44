"""One protocol for every robot simulator. Importing this registers the `hylo/…` Gymnasium ids."""

import importlib
from types import ModuleType

from hylo_gym.builtin import register_builtin_environments
from hylo_gym.describing import describe
from hylo_gym.evaluation.evaluating import evaluate
from hylo_gym.foreign import from_gymnasium
from hylo_gym.native import make_native, tasks
from hylo_gym.policies import Policy, expert
from hylo_gym.recording.exports import to_lerobot, to_minari
from hylo_gym.recording.recording import record
from hylo_gym.recording.replaying import Replay
from hylo_gym.registry import register
from hylo_gym.upstream import register_upstream_environments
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
__version__ = "0.1.0"

register_builtin_environments()
register_upstream_environments()


def __getattr__(name: str) -> ModuleType:
    """Import the larger submodules only when they are first used."""
    if name in ("envs", "keyed", "sb3", "wrappers"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
