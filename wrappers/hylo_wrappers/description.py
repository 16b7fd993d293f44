"""What an env's observations and actions mean, as seen through any stack of wrappers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper

from hylo_core import BoxSpace, ConfigError, EnvDetails, EnvSpec, TaskSpec
from hylo_core.batch.checks import action_labels

type AnyEnv = gym.Env[Any, Any] | VectorEnv[Any, Any, Any]
_UNBOUNDED = np.finfo(np.float32).max


@dataclass(frozen=True)
class Description:
    """An env's spec and spaces. A wrapper that changes actions or observations changes these."""

    spec: EnvSpec
    details: EnvDetails
    tasks: tuple[TaskSpec, ...]
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]
    # The columns of each state key in the flat observation or, in a Dict, in its "observation"
    # entry. A state key that isn't listed has an entry of its own.
    layout: dict[str, slice]
    chunk_size: int | None = None  # if set, a step takes that many of the spec's actions
    # The wrapper, if any, above which the spec no longer describes the values.
    observations_changed_by: str | None = None
    actions_changed_by: str | None = None

    @property
    def action_labels(self) -> tuple[str, ...]:
        return action_labels(self.spec.action, self.details)

    def read(self, observation: Any, key: str) -> np.ndarray:
        """Return a view of one state key, with the observation's leading shape."""
        if key not in self.layout:
            return observation[gym_key(key)]
        flat = observation["observation"] if isinstance(observation, dict) else observation
        return flat[..., self.layout[key]]

    def with_state(self, state: Mapping[str, tuple[int, ...]], **changes: Any) -> Description:
        """Return the description of the same env, observed through other state keys."""
        seen = self.spec.observation
        units = {key: unit for key, unit in seen.units.items() if key in state}
        seen = seen.model_copy(update={"state": dict(state), "units": units})
        return replace(self, spec=self.spec.model_copy(update={"observation": seen}), **changes)

    def with_action(self, action: BoxSpace, labels: tuple[str, ...] = ()) -> Description:
        """Return the description of the same env, driven by another action."""
        return replace(
            self,
            spec=self.spec.model_copy(update={"action": action}),
            details=self.details.model_copy(update={"action_labels": labels}),
            action_space=action_box(action, self.chunk_size),
        )


def state_box(*shape: int) -> spaces.Box:
    """Return a float32 space with no known bounds. Gymnasium warns of infinite ones."""
    return spaces.Box(-_UNBOUNDED, _UNBOUNDED, shape, np.float32)


def action_box(space: BoxSpace, chunk_size: int | None = None) -> spaces.Box:
    """Return `space`, or a chunk of it, as Gymnasium has it: in float32."""
    low, high = np.clip([space.low, space.high], -_UNBOUNDED, _UNBOUNDED).astype(np.float32)
    shape = space.shape if chunk_size is None else (chunk_size, *space.shape)
    return spaces.Box(np.resize(low, shape), np.resize(high, shape))


def gym_key(native_key: str) -> str:
    """Stable-Baselines3 names a torch module after each key, and those can't hold a dot."""
    return native_key.replace(".", "_")


def single_spaces(env: AnyEnv) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    """Return the observation space and the action space of one slot."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def layers(env: AnyEnv) -> Iterator[AnyEnv]:
    """Yield `env` and everything that it wraps, outermost first."""
    yield env
    if isinstance(env, gym.Wrapper | VectorWrapper):
        yield from layers(env.env)


def needs_dict_infos(env: AnyEnv, name: str) -> None:
    """Refuse, on behalf of `name`, a vector env whose infos have become a list."""
    if any(isinstance(layer, gym.wrappers.vector.DictInfoToList) for layer in layers(env)):
        raise ConfigError(
            f"{name} reads a vector env's info as a dict, and DictInfoToList has made it a list. "
            "Leave DictInfoToList out, or put it on last."
        )


def describe(env: AnyEnv) -> Description:
    """Return the description of `env`, less whatever a foreign wrapper has made untrue."""
    own = getattr(env, "description", None)
    if isinstance(own, Description):
        return own
    if isinstance(env, gym.Wrapper | VectorWrapper):
        return _seen_through(env, describe(env.env))
    if isinstance(env, SyncVectorEnv):
        return describe(env.envs[0])
    # Asked first, because a call that fails kills an AsyncVectorEnv's workers.
    if isinstance(env, AsyncVectorEnv) and all(env.call("has_wrapper_attr", "description")):
        return _seen_through(env, env.get_attr("description")[0])
    raise ConfigError(f"{env} is not a hylo-gym environment, so it has no description.")


def _seen_through(wrapper: AnyEnv, inner: Description) -> Description:
    observation_space, action_space = single_spaces(wrapper)
    name = type(wrapper).__name__
    if action_space != inner.action_space:
        if isinstance(action_space, spaces.Box):
            low, high = action_space.low.ravel().tolist(), action_space.high.ravel().tolist()
            plain = BoxSpace(shape=action_space.shape, low=low, high=high)
            inner = replace(inner, chunk_size=None).with_action(plain)
        inner = replace(inner, action_space=action_space, actions_changed_by=name)
    if observation_space != inner.observation_space:
        unitless = inner.spec.observation.model_copy(update={"units": {}})
        inner = replace(
            inner,
            spec=inner.spec.model_copy(update={"observation": unitless}),
            observation_space=observation_space,
            layout=inner.layout if observation_space.shape == inner.observation_space.shape else {},
            observations_changed_by=name,
        )
    return inner
