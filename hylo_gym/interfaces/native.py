"""Native environments: Hylo's own protocol, with no Gymnasium in between."""

from typing import Any, overload

from hylo_core import Episodes, SingleEnvironment, TaskSpec
from hylo_core.batch.factories import Factory
from hylo_gym.config import NO_FACTORY
from hylo_gym.registry.entries import configure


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
    config = configure(name, keywords)
    config.refuse_gymnasium_keywords("make_native")
    batch = config.open(1 if batch_size is None else batch_size)
    return SingleEnvironment(batch) if batch_size is None else batch


def tasks(name: Factory = NO_FACTORY, **keywords: Any) -> list[TaskSpec]:
    """Return the TaskSpecs of the environment with this name or id."""
    config = configure(name, keywords)
    return [task.with_params(**config.changed_params()) for task in config.tasks()]
