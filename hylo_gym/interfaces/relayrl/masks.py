"""Finding an env's action masks: from an `action_masks()` method, or else from its info."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from hylo_gym.interfaces.relayrl.results import Info

_METHOD = "action_masks"


def mask_method(env: Any) -> Callable[[], Any] | None:
    """Return what gives a mask for each logical env, from the outermost layer that has one."""
    if isinstance(env, gym.Env):
        if not env.has_wrapper_attr(_METHOD):
            return None
        return lambda: [env.get_wrapper_attr(_METHOD)()]
    if hasattr(env, _METHOD):
        return getattr(env, _METHOD)
    if isinstance(env, gym.vector.VectorWrapper):
        return mask_method(env.env)
    # Asked first, because a call that fails kills an AsyncVectorEnv's workers.
    has_envs = isinstance(env, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv)
    if has_envs and all(env.call("has_wrapper_attr", _METHOD)):
        return functools.partial(env.call, _METHOD)
    return None


def mask_rows(masks: Sequence[Any] | np.ndarray) -> np.ndarray | None:
    """Return `(n, m)` booleans, or None if no env has a mask. An env without one allows all."""
    if isinstance(masks, np.ndarray) and masks.dtype != object:
        return masks.astype(bool).reshape(len(masks), -1)
    given = [slot for slot, mask in enumerate(masks) if mask is not None]
    if not given:
        return None
    # Gymnasium's mask for a MultiDiscrete is a tuple of arrays.
    flat = [np.hstack(masks[i]) if type(masks[i]) is tuple else np.ravel(masks[i]) for i in given]
    rows = np.ones((len(masks), len(flat[0])), bool)
    rows[given] = flat
    return rows


def masks_in(infos: Sequence[Info]) -> np.ndarray | None:
    return mask_rows([info.get("action_mask") for info in infos])
