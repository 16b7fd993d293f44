"""Registering an environment, and finding one by its name."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec as GymSpec

from hylo_core import ConfigError, TaskSpec
from hylo_core.batch.factories import Factory, TaskChoice, import_source
from hylo_core.protocol.errors import unknown
from hylo_gym.config import NO_FACTORY, Entry, EnvConfig

# Datasets that 0.1.0 exported name their env's class by these modules, and so did its docs.
_MOVED_MODULES = {
    "hylo_envs.mujoco.arm.": "hylo_envs.tasks.arm.",
    "hylo_envs.mujoco.planar_": "hylo_envs.tasks.planar.planar_",
    "hylo_envs.testing.": "hylo_envs.tasks.point.",
}

names: dict[str, Entry] = {}
ids: dict[str, Entry] = {}


class UsualHorizon(int):
    """A number of steps that only tells Gymnasium how long an episode usually is. It sets no limit.

    Gymnasium hands a registered horizon back to the env just as it does the user's own
    `max_episode_steps`. This type tells the two apart.
    """


def register(
    name: str,
    factory: Factory = NO_FACTORY,
    *,
    ids: Mapping[str, TaskChoice | tuple[TaskChoice, int]] | Iterable[str] = (),
    expert: Factory | None = None,
    recipe: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> None:
    """Give an environment a name for `make_native`, and Gymnasium ids. Replaces an earlier one.

    Args:
        name: such as "my_lab.push".
        factory: "module:attr", "file.py:attr", or the class or function itself. Leave it
            out for an environment that exists only on a server, and give `url` or `command`.
        ids: each id's task and horizon, as `{"my_lab/Push-v0": ("my_lab/push", 200)}`. Without
            a horizon the factory is imported to find it. A list of ids runs the first task.
        expert: a scripted policy, if the factory's `expert` attribute doesn't name one.
        recipe: changes to the hyperparameters of `hylo-gym train`.
        keywords: defaults for the environment's keywords.
    """
    named = Entry(name, present_name(factory), keywords, expert, recipe or {})
    if not isinstance(ids, Mapping):
        ids = dict.fromkeys([ids] if isinstance(ids, str) else ids, 0)
    horizons = {}  # finding one may raise, so all are found before anything changes
    for id_, choice in ids.items():
        task, horizon = choice if isinstance(choice, tuple) else (choice, None)
        limit = None if isinstance(horizon, UsualHorizon) else horizon
        entry = copy.replace(named, id=id_, task=task, horizon=limit)
        horizons[id_] = entry, horizon or _horizon_of(entry)
    _replace(named, horizons)


def _horizon_of(entry: Entry) -> int:
    if isinstance(entry.task, TaskSpec):
        return entry.task.max_steps
    config = EnvConfig.parse(entry, {})
    return config.chosen_task(config.tasks()).max_steps


def _replace(named: Entry, horizons: Mapping[str, tuple[Entry, int]]) -> None:
    for stale in [id_ for id_, entry in ids.items() if entry.name == named.name]:
        del ids[stale]
        gym.registry.pop(stale, None)
    names[named.name] = named
    for id_, (entry, horizon) in horizons.items():
        ids[id_], spec = entry, gym_spec(entry)
        gym.register(
            id_,
            spec.entry_point,
            vector_entry_point=spec.vector_entry_point,
            max_episode_steps=UsualHorizon(horizon),
            kwargs=spec.kwargs,
        )


def gym_spec(target: Entry | Factory) -> GymSpec:
    """Return what Gymnasium makes an env from. It needs no registry, so any worker can use it."""
    entry = target if isinstance(target, Entry) else resolve(target)
    ours = {"factory": entry.factory, "id_task": entry.task, "id_horizon": entry.horizon}
    return GymSpec(
        id=entry.id or "hylo/Unregistered-v0",
        entry_point="hylo_gym.env:Env",
        vector_entry_point="hylo_gym.vector_env:VectorEnv",
        kwargs=ours | dict(entry.keywords),
    )


def from_gym_spec(
    factory: Factory, id_task: TaskChoice = 0, id_horizon: int | None = None, **keywords: Any
) -> EnvConfig:
    """Read the keywords that Gymnasium passes: those of `gym_spec`, and the user's."""
    entry = Entry("a Gymnasium id", present_name(factory), task=id_task, horizon=id_horizon)
    return EnvConfig.parse(entry, keywords)


def configure(target: Factory, keywords: Mapping[str, Any]) -> EnvConfig:
    """Turn what a user calls an env, and its keywords, into the config that all else takes."""
    return EnvConfig.parse(resolve(target), keywords)


def present_name(factory: Factory) -> Factory:
    for old, new in _MOVED_MODULES.items():
        if isinstance(factory, str) and factory.startswith(old):
            return new + factory.removeprefix(old)
    return factory


def resolve(target: Factory) -> Entry:
    """Find a name, an id, `module:Id`, `module:attr`, `file.py:Class` or a factory itself."""
    if not isinstance(target, str) or target == NO_FACTORY:
        return Entry(getattr(target, "name", repr(target)), target)
    target = str(present_name(target))
    source, _, key = target.rpartition(":")
    if source:
        try:
            import_source(source)
        except ConfigError, ImportError:
            if "/" in key:
                raise
            return Entry(target, target)  # a runtime may have it. If not, loading it says why
    if key in ids or key in names:
        return ids.get(key) or names[key]
    if key.endswith(".py"):
        raise ConfigError(f"Name the class in that file too, as in {target}:MyTask.")
    if not source or "/" in key:
        raise ConfigError(unknown("environment", key, [*ids, *names]))
    return Entry(target, target)
