"""What a spec needs to know of a manager-based env."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

SUCCESS = "success"  # the name of a termination term


class Declaration(NamedTuple):
    groups: Mapping[str, Mapping[str, int]]  # the size of each term of each observation group
    labels: tuple[str, ...]
    control_hz: float
    horizon: int
    has_success_term: bool = False


def declaration_of(env: Any) -> Declaration:
    actions, observations = env.action_manager, env.observation_manager
    return Declaration(
        {group: _terms(observations, group) for group in observations.active_terms},
        tuple(
            f"{term}/{name}"
            for term, size in zip(actions.active_terms, actions.action_term_dim)
            for name in _dimension_names(actions.get_term(term), size)
        ),
        round(1 / env.step_dt, 6),
        int(env.max_episode_length),
        SUCCESS in env.termination_manager.active_terms,
    )


def _terms(manager: Any, group: str) -> dict[str, int]:
    """A group whose terms don't lie one after another is a single term, `all`."""
    shapes = manager.group_obs_term_dim[group]
    sizes = {
        term: int(math.prod(shape)) for term, shape in zip(manager.active_terms[group], shapes)
    }
    is_by_time = getattr(manager, "_group_obs_time_major", {}).get(group)
    is_mixed = is_by_time or any(len(shape) != 1 for shape in shapes)
    if len(sizes) > 1 and manager.group_obs_concatenate[group] and is_mixed:
        return {"all": sum(sizes.values())}
    return sizes


def _dimension_names(term: Any, size: int) -> list[str]:
    """A term that isn't one value for each joint, such as inverse kinematics, gets numbers."""
    names = getattr(term, "target_names", None) or getattr(term, "_joint_names", ())
    is_per_joint = type(term).__name__.startswith(("Joint", "RelativeJoint")) and len(names) == size
    return list(names) if is_per_joint else list(map(str, range(size)))
