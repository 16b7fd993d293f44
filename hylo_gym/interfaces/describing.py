"""`describe`, for an id as well as for an env."""

import contextlib
from typing import Any

import gymnasium as gym

from hylo_core.batch.factories import Factory
from hylo_gym.interfaces.vector_env import VectorEnv
from hylo_gym.registry.entries import configure
from hylo_wrappers import description


def describe(env: description.AnyEnv | Factory, **keywords: Any) -> description.Description:
    """Return the spec and flat layout of an env under any wrappers, or of an id or a name."""
    env = getattr(getattr(env, "unwrapped", None), "vector_env", env)  # under an SB3 VecEnv
    if isinstance(env, gym.Env | gym.vector.VectorEnv):
        return description.describe(env)
    with contextlib.closing(VectorEnv(1, configure(env, keywords))) as made:
        return description.describe(made)
