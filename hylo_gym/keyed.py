"""RelayRL's environment traits, over any Gymnasium env. docs/relayrl.md has the rules."""

from typing import Any, overload

import gymnasium as gym

from hylo_core import ConfigError
from hylo_gym.interfaces.relayrl.base import Handle
from hylo_gym.interfaces.relayrl.results import (
    Episode,
    EpisodeReturn,
    Kind,
    Reset,
    Step,
    total_reward,
)
from hylo_gym.interfaces.relayrl.scalar import ScalarHandle
from hylo_gym.interfaces.relayrl.vector import VectorHandle

__all__ = [
    "Episode",
    "EpisodeReturn",
    "Handle",
    "Kind",
    "Reset",
    "ScalarHandle",
    "Step",
    "VectorHandle",
    "handle",
    "total_reward",
]


@overload
def handle(env: gym.Env[Any, Any], episode_return: EpisodeReturn = ...) -> ScalarHandle: ...
@overload
def handle(
    env: gym.vector.VectorEnv[Any, Any, Any], episode_return: EpisodeReturn = ...
) -> VectorHandle: ...
def handle(env: object, episode_return: EpisodeReturn = total_reward) -> Handle:
    """Return a handle that owns `env`. `episode_return` scores each episode as it ends."""
    if isinstance(env, gym.Env):
        return ScalarHandle(env, episode_return)
    if isinstance(env, gym.vector.VectorEnv):
        return VectorHandle(env, episode_return)
    raise ConfigError(
        f"handle() takes a gymnasium.Env or a VectorEnv, not {env!r:.80}. "
        "Make one with gymnasium.make or gymnasium.make_vec."
    )
