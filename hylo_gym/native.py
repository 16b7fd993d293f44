"""Native environments: Hylo's own protocol, with no Gymnasium in between."""

from typing import Any, overload

from hylo_core import EndingRule, Episodes, SingleEnvironment, TaskSpec, make_batch
from hylo_core.factories import Factory, list_tasks
from hylo_gym.registry import resolve


@overload
def make_native(name: Factory, batch_size: None = None, **keywords: Any) -> SingleEnvironment: ...
@overload
def make_native(name: Factory, batch_size: int, **keywords: Any) -> Episodes: ...
def make_native(
    name: Factory, batch_size: int | None = None, **keywords: Any
) -> SingleEnvironment | Episodes:
    """Return an Environment or, given a `batch_size`, a BatchedEnvironment."""
    entry = resolve(name)
    slots = 1 if batch_size is None else batch_size
    batch = open_batch(entry.factory, slots, **{**entry.keywords, **keywords})
    return SingleEnvironment(batch) if batch_size is None else batch


def open_batch(
    factory: Factory, batch_size: int, *, terminate_on_success: bool = True, **keywords: Any
) -> Episodes:
    """Return the batch that every interface steps."""
    batch = make_batch(factory, batch_size, **keywords)
    batch.ending = EndingRule(terminate_on_success)
    return batch


def tasks(name: Factory) -> list[TaskSpec]:
    """Return the TaskSpecs of the environment with this name or id."""
    return [task.model_copy(deep=True) for task in list_tasks(resolve(name).factory)]
