"""Which environments exist. Registering records plain data, and imports no simulator."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec as GymSpec

from hylo_core import ConfigError, TaskSpec
from hylo_core.errors import unknown
from hylo_core.factories import Factory, TaskChoice, choose_task, import_source

NO_FACTORY = ""  # for an environment that exists only on a server
INTERFACE_KEYWORDS = ("task", "obs_mode", "render_mode", "max_episode_steps", "autoreset_mode")


@dataclass(frozen=True)
class Entry:
    """An environment and, if it was reached by a Gymnasium id, that id's task and horizon."""

    name: str
    factory: Factory
    keywords: Mapping[str, Any] = field(default_factory=dict)
    expert: Factory | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)
    id: str | None = None
    task: TaskChoice = 0
    horizon: int | None = None

    def gym_spec(self, **keywords: Any) -> GymSpec:
        """Return what Gymnasium makes this from. It stands alone, so any worker can use it.

        `keywords` are the env's, in case it must be opened to learn the horizon.
        """
        horizon = self.horizon or self._chosen_task(keywords).max_steps
        return GymSpec(
            id=self.id or "hylo/Unregistered-v0",
            entry_point="hylo_gym.env:Env",
            vector_entry_point="hylo_gym.vector_env:VectorEnv",
            max_episode_steps=horizon,
            kwargs={
                "factory": self.factory,
                "id_task": self.task,
                "id_horizon": horizon,
                **self.keywords,
            },
        )

    def _chosen_task(self, keywords: Mapping[str, Any]) -> TaskSpec:
        from hylo_gym.native import list_tasks_anywhere  # which imports this module

        if isinstance(self.task, TaskSpec):
            return self.task
        own = {k: v for k, v in keywords.items() if k not in INTERFACE_KEYWORDS}
        return choose_task(list_tasks_anywhere(self.factory, {**self.keywords, **own}), self.task)


names: dict[str, Entry] = {}
ids: dict[str, Entry] = {}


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
    if isinstance(ids, str):
        ids = [ids]
    entries = []
    for id_, choice in (ids if isinstance(ids, Mapping) else dict.fromkeys(ids, 0)).items():
        task, horizon = choice if isinstance(choice, tuple) else (choice, None)
        entries.append(Entry(name, factory, keywords, expert, recipe or {}, id_, task, horizon))
    _replace(Entry(name, factory, keywords, expert, recipe or {}), entries)


def _replace(named: Entry, entries: list[Entry]) -> None:
    specs = [entry.gym_spec() for entry in entries]  # may raise, so before anything changes
    for stale in [id_ for id_, entry in ids.items() if entry.name == named.name]:
        del ids[stale]
        gym.registry.pop(stale, None)
    names[named.name] = named
    for entry, spec in zip(entries, specs, strict=True):
        ids[spec.id] = entry
        gym.register(
            spec.id,
            spec.entry_point,
            vector_entry_point=spec.vector_entry_point,
            max_episode_steps=spec.max_episode_steps,
            kwargs=spec.kwargs,
        )


def resolve(target: Factory) -> Entry:
    """Find a name, an id, `module:Id`, `module:attr`, `file.py:Class` or a factory itself."""
    if not isinstance(target, str) or target == NO_FACTORY:
        return Entry(getattr(target, "name", repr(target)), target)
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
