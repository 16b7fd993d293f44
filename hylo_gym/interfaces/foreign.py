"""Bringing any Gymnasium env behind the protocol."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from hylo_core import ActionSemantics, ConfigError, SingleEnvironment
from hylo_gym.registry.entries import UsualHorizon, configure, register

_ADAPTER = "hylo_envs.upstream.gymnasium.adapter:Gymnasium"
type Endings = Callable[[bool, Mapping[str, Any]], tuple[bool | None, str]]


def from_gymnasium(
    id: str, endings: str | Endings, semantics: ActionSemantics | None = None, **keywords: Any
) -> SingleEnvironment:
    """Return a Gymnasium env with Box actions as an Environment, and register it.

    "Pendulum-v1" gets the name "gymnasium.Pendulum-v1" and the id "hylo/Gymnasium-Pendulum-v1".

    Args:
        id: what `gymnasium.make` takes, with "module:" before it if an import registers it.
        endings: "libero", "robocasa", "maniskill", or a function from `(terminated, info)` to
            `(success, fail_reason)`. Success is None for a task that has none.
        semantics: what its actions mean, if you want to convert them.
        keywords: `env_keywords` for `gymnasium.make`, `instruction`, `control_hz` if it has no
            `dt`, `max_steps` if it registers no time limit, and any place such as `runtime`.
    """
    if "batch_size" in keywords:
        raise ConfigError(
            "from_gymnasium makes one env. For a batch, use the id that it registers."
        )
    keywords.update(env_id=id, endings=endings, semantics=semantics)
    config = configure(_ADAPTER, keywords)
    env = SingleEnvironment(config.open(1))
    (task,) = config.tasks(env.batch)
    short = re.sub(r"[^\w.-]", "-", id.rpartition(":")[2])
    ids = {f"hylo/Gymnasium-{short}": (0, UsualHorizon(task.max_steps))}
    register(env.spec().name, _ADAPTER, ids=ids, **keywords)
    return env
