"""Native environments: Hylo's own protocol, with no Gymnasium in between."""

import contextlib
from collections.abc import Mapping
from typing import Any, overload

from hylo_core import ConfigError, EndingRule, Episodes, SingleEnvironment, TaskSpec, make_batch
from hylo_core.factories import Factory, list_tasks, load
from hylo_core.remote.placement import Placement, make_remote_batch
from hylo_core.trust import offered_keywords
from hylo_gym.registry import NO_FACTORY, resolve


@overload
def make_native(
    name: Factory = ..., batch_size: None = ..., **keywords: Any
) -> SingleEnvironment: ...
@overload
def make_native(name: Factory, batch_size: int, **keywords: Any) -> Episodes: ...
def make_native(
    name: Factory = NO_FACTORY, batch_size: int | None = None, **keywords: Any
) -> SingleEnvironment | Episodes:
    """Return an Environment or, given a `batch_size`, a BatchedEnvironment.

    With `url` or `command`, leave out `name` to take whatever the server has.
    """
    entry = resolve(name)
    slots = 1 if batch_size is None else batch_size
    batch = open_batch(entry.factory, slots, **{**entry.keywords, **keywords})
    return SingleEnvironment(batch) if batch_size is None else batch


def open_batch(
    factory: Factory, batch_size: int, *, terminate_on_success: bool = True, **keywords: Any
) -> Episodes:
    """Return the batch that every interface steps."""
    placement, keywords = Placement.split(keywords)
    if factory == NO_FACTORY and not (placement.url or placement.command):
        raise ConfigError("Name an environment, or a server with url or command.")
    if placement.is_elsewhere:
        batch = make_remote_batch(factory, batch_size, placement, keywords)
    else:
        batch = make_batch(factory, batch_size, **keywords)
    if placement.url or placement.command:
        _check_name(batch, factory)
    batch.ending = EndingRule(terminate_on_success)
    return batch


def _check_name(batch: Episodes, factory: Factory) -> None:
    """A server runs what it was launched with, whatever the client asked for."""
    served, wanted = batch.spec().name, getattr(load_if_here(factory), "name", None)
    if isinstance(wanted, str) and wanted != served:
        batch.close()
        raise ConfigError(f"You asked for {wanted}, and this server has {served}.")


def load_if_here(factory: Factory) -> Any:
    """Return the factory, or None if only a runtime or a server can import it."""
    with contextlib.suppress(ConfigError, ImportError):
        return load(factory)


def reward_info_keywords(factory: Factory) -> dict[str, Any]:
    """Return the keywords that put each reward term in `info`, for a factory that can."""
    return {"reward_info": True} if "reward_info" in offered_keywords(load_if_here(factory)) else {}


def tasks_of(batch: Episodes, factory: Factory) -> tuple[TaskSpec, ...]:
    """Return the server's list of tasks or, if it sends none, the factory's."""
    return batch.simulator.listed_tasks() or list_tasks(load_if_here(factory))


def list_tasks_anywhere(factory: Factory, keywords: Mapping[str, Any]) -> tuple[TaskSpec, ...]:
    """Return a factory's tasks. If `keywords` name a runtime or a server, ask there."""
    is_here = not any(map(keywords.get, ("runtime", "default_runtime", "url", "command")))
    if is_here and not hasattr(load(factory), "listed_tasks"):  # which depend on its keywords
        return list_tasks(factory)
    with contextlib.closing(open_batch(factory, 1, **keywords)) as batch:
        return tasks_of(batch, factory)


def tasks(name: Factory = NO_FACTORY, **keywords: Any) -> list[TaskSpec]:
    """Return the TaskSpecs of the environment with this name or id."""
    entry = resolve(name)
    listed = list_tasks_anywhere(entry.factory, {**entry.keywords, **keywords})
    return [task.model_copy(deep=True) for task in listed]
