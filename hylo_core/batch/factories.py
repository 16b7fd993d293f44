"""From a factory, or the text that names one, to an environment.

A factory is a class or function that takes JSON keywords and lists its TaskSpecs in `tasks`.
One that takes `batch_size` returns a batch. Any other returns one Environment, and is called
once for each slot.
"""

from __future__ import annotations

import functools
import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, Dict, Union

from pydantic import ValidationError

from hylo_core.batch.checks import MAX_BATCH_SIZE, check_count
from hylo_core.batch.episodes import Episodes
from hylo_core.batch.lifting import ForeignBatch, LiftedEnvironments
from hylo_core.batch.signatures import signature_of
from hylo_core.batch.simulator import Simulator
from hylo_core.protocol.contracts import TaskSpec
from hylo_core.protocol.errors import ConfigError, TaskError, field_problems, unknown
from hylo_core.protocol.interfaces import BatchedEnvironment, Environment

Factory = Union[str, Callable[..., Any]]
TaskChoice = Union[TaskSpec, Dict[str, Any], str, int]


def load(reference: Factory) -> Any:
    """Return the object that `package.module:attr` or `file.py:attr` names."""
    if not isinstance(reference, str):
        return reference
    source, _, attribute = reference.rpartition(":")
    if not source:
        raise ConfigError(f"Expected 'module:attr' or 'file.py:attr', not {reference!r}.")
    found: Any = import_source(source)
    for name in attribute.split("."):
        if not hasattr(found, name):
            public = [other for other in dir(found) if not other.startswith("_")]
            raise ConfigError(unknown(f"name in {source}:", name, public))
        found = getattr(found, name)
    return found


def import_source(source: str) -> ModuleType:
    """Import a module by its name, or a `.py` file by its path."""
    if source.endswith(".py"):
        return _import_file(Path(source).expanduser().resolve())
    try:
        return importlib.import_module(source)
    except ModuleNotFoundError as error:
        if not f"{source}.".startswith(f"{error.name}."):
            raise  # the module exists, and something that it imports doesn't
        raise ConfigError(
            f"There is no module {source!r}. Install it, or give a path such as 'file.py:Name'."
        ) from error


def _import_file(path: Path) -> ModuleType:
    script = sys.modules["__main__"]
    if Path(getattr(script, "__file__", None) or "").resolve() == path:
        return script  # importing it would run it a second time
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        if not (path.is_file() and spec and spec.loader):
            raise ConfigError(f"There is no file {path}.")
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # so that it can import its neighbours
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def list_tasks(factory: Factory) -> tuple[TaskSpec, ...]:
    """Return a factory's TaskSpecs: its `tasks` is a sequence of them, or returns one."""
    tasks = getattr(load(factory), "tasks", ())
    tasks = TaskSpec.adopt(tasks() if callable(tasks) else tasks)
    return (tasks,) if isinstance(tasks, TaskSpec) else tuple(map(TaskSpec.adopt, tasks))


def choose_task(tasks: tuple[TaskSpec, ...], choice: TaskChoice) -> TaskSpec:
    """Return one of `tasks` by id or index. The user's own TaskSpec passes through."""
    if isinstance(own := TaskSpec.adopt(choice), TaskSpec):
        return own
    if isinstance(choice, dict):  # as in a command line's keywords, or a dataset's metadata
        try:
            return TaskSpec(**choice)
        except ValidationError as error:
            raise TaskError(f"In task, {field_problems(error)}.") from error
    if not tasks:
        raise TaskError("This environment lists no tasks. Give its factory a `tasks` attribute.")
    for index, task in enumerate(tasks):
        if choice in (task.id, index):
            return task
    raise TaskError(unknown("task", choice, (task.id for task in tasks)))


def check_keywords(
    function: Callable[..., Any], keywords: Mapping[str, Any], others: Sequence[str] = ()
) -> None:
    """Refuse, by name, a keyword that `function` doesn't take. One of `others` may be meant."""
    parameters = signature_of(function).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
        for keyword in keywords:
            if keyword not in parameters:
                raise ConfigError(unknown("keyword", keyword, [*parameters, *others]))


def open_simulator(factory: Factory, batch_size: int, keywords: Mapping[str, Any]) -> Simulator:
    """Call a factory, and lift what it returns if that is not a Simulator already."""
    loaded = load(factory)
    make = getattr(loaded, "make_simulator", loaded)
    check_keywords(make, keywords)
    parameters = signature_of(make).parameters
    if "terminate_on_success" in parameters:  # the episode rules decide that
        keywords = {**keywords, "terminate_on_success": False}
    if "batch_size" in parameters:
        keywords = {**keywords, "batch_size": batch_size}
    made = make(**keywords)
    if isinstance(made, Episodes):
        made = made.simulator
    elif isinstance(made, BatchedEnvironment):
        made = ForeignBatch(made)
    elif isinstance(made, Environment) and not isinstance(made, Simulator):
        made = LiftedEnvironments([made, *(make(**keywords) for _ in range(batch_size - 1))])
    if not isinstance(made, Simulator):
        raise ConfigError(
            f"{factory} returned {made!r:.80}, which is no Environment: that needs the methods "
            "spec, reset, step and close."
        )
    if made.spec().capabilities.batch_size != batch_size:
        made.close()
        raise ConfigError(f"{factory} must take batch_size, and declare it in its capabilities.")
    return made


def make_batch(factory: Factory, batch_size: int, **keywords: Any) -> Episodes:
    """Return a BatchedEnvironment of `batch_size` slots, in this process."""
    batch_size = check_count("batch_size", batch_size, MAX_BATCH_SIZE)
    rebuild = functools.partial(open_simulator, factory, batch_size, keywords)
    return Episodes(rebuild(), rebuild)


def lift(envs: Sequence[Environment]) -> Episodes:
    """Return any Environments, with equal specs, as one BatchedEnvironment."""
    return Episodes(LiftedEnvironments(envs))
