"""What a spec needs to know of a manager-based env."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from hylo_core import ConfigError

CRITIC, SUCCESS = "critic", "success"  # the names of an observation group and a termination term


class Declaration(NamedTuple):
    state: Mapping[str, int]  # the size of each of the policy's terms
    critic: Mapping[str, int]
    labels: tuple[str, ...]
    control_hz: float
    horizon: int
    has_success_term: bool = False


def declaration_of(env: Any, policy_group: str) -> Declaration:
    actions = env.action_manager
    return Declaration(
        _terms(env.observation_manager, policy_group),
        _terms(env.observation_manager, CRITIC),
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
    if group not in manager.active_terms:
        return {}
    shapes = manager.group_obs_term_dim[group]
    if not manager.group_obs_concatenate[group] or any(len(shape) != 1 for shape in shapes):
        raise ConfigError(f"The observation group {group!r} must be one vector, not {shapes}.")
    return {term: int(size) for term, (size,) in zip(manager.active_terms[group], shapes)}


def _dimension_names(term: Any, size: int) -> list[str]:
    """A term that isn't one value for each joint, such as inverse kinematics, gets numbers."""
    names = getattr(term, "target_names", None) or getattr(term, "_joint_names", ())
    is_per_joint = type(term).__name__.startswith(("Joint", "RelativeJoint")) and len(names) == size
    return list(names) if is_per_joint else list(map(str, range(size)))
