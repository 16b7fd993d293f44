"""Taking the horizon over from Gymnasium, so that the episode rules alone end an episode.

`gymnasium.make` keeps `max_episode_steps` from the env, and wraps it in a TimeLimit. That wrapper
knows one horizon for all tasks, and no snapshot holds its count, so it would cut episodes short.
Gymnasium offers no hook for this: an id with extra wrappers can't have a vector entry point.
"""

import sys
from typing import Any

import gymnasium as gym

from hylo_gym.registry.entries import UsualHorizon


def users_limit(steps: int | None) -> dict[str, Any]:
    """Return the keyword `max_episode_steps`, unless Gymnasium only repeated the id's horizon."""
    return {} if steps is None or isinstance(steps, UsualHorizon) else {"max_episode_steps": steps}


def take_limit_from_make() -> dict[str, Any]:
    """Call this in an Env's `__init__`. Return `users_limit`, and have `make` add no TimeLimit."""
    caller = sys._getframe(2)
    if caller.f_code is not gym.make.__code__:
        return {}
    variables = caller.f_locals  # writes reach the running function, as PEP 667 promises
    given, registered = variables["max_episode_steps"], variables["env_spec"].max_episode_steps
    variables["max_episode_steps"] = -1
    return users_limit(registered if given is None else given)
