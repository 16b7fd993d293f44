"""Tasks and splits from a YAML or JSON file. docs/task-files.md has the format."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hylo_core import ConfigError, InitStateRef, Predicate, TaskError, TaskSpec
from hylo_core.batch.factories import TaskChoice, choose_task
from hylo_core.batch.seeds import SPLIT_BASES
from hylo_core.protocol.errors import field_problems, unknown

type Tasks = Sequence[TaskChoice] | str | os.PathLike[str]
type Check = Callable[[TaskSpec], None]
MAX_BYTES, MAX_VALUES, MAX_DEPTH = 2**20, 100_000, 20
_NESTED = {"success": tuple(Predicate.model_fields), "init": tuple(InitStateRef.model_fields)}
_SUFFIXES = (".json", ".yaml", ".yml")


def choose_tasks(
    tasks: Tasks, own: tuple[TaskSpec, ...], split: str, check: Check
) -> tuple[TaskSpec, ...]:
    """Take a list of tasks, "all", or a task file. `check` refuses what the env can't honour."""
    if tasks == "all":
        tasks = own
    if isinstance(tasks, str | os.PathLike) and Path(tasks).suffix.lower() in _SUFFIXES:
        try:
            return _read(Path(tasks), own, split, check)
        except (ConfigError, TaskError, OSError) as error:
            raise ConfigError(f"{tasks}: {error}") from error
    if isinstance(tasks, str) or not isinstance(tasks, Sequence) or not tasks:
        raise ConfigError(
            'tasks must be a list of one or more tasks, "all", or a YAML or JSON file, '
            f"not {tasks!r:.80}."
        )
    chosen = tuple(choose_task(own, task) for task in tasks)
    for task in chosen:
        check(task)
    return chosen


def _read(path: Path, own: tuple[TaskSpec, ...], split: str, check: Check) -> tuple[TaskSpec, ...]:
    document = _fields(_parse(path), "key", ("tasks", "splits"))
    tasks: dict[str, TaskSpec] = {}
    for index, fields in enumerate(_items(document.get("tasks"), "tasks")):
        try:
            task = _task(fields, own)
            check(task)
            if tasks.setdefault(task.id, task) is not task:
                raise ConfigError(f"An earlier task has the id {task.id!r} too.")
        except (ConfigError, TaskError) as error:
            raise ConfigError(f"tasks[{index}]: {error}") from error
    if "splits" not in document:
        return tuple(tasks.values())
    splits = _fields(document["splits"], "split", tuple(SPLIT_BASES))
    for name, ids in splits.items():
        for id_ in _items(ids, f"splits.{name}"):
            if str(id_) not in tasks:
                raise ConfigError(f"splits.{name}: {unknown('task', id_, tasks)}")
    if split not in splits:
        raise ConfigError(f"splits has {', '.join(splits) or 'nothing'}, and no {split}.")
    return tuple(tasks[str(id_)] for id_ in splits[split])


def _task(entry: Any, own: tuple[TaskSpec, ...]) -> TaskSpec:
    """What an entry leaves out comes from its `base`."""
    fields = _fields(entry, "field", ("base", *TaskSpec.model_fields))
    base = dict(choose_task(own, fields.pop("base", 0))) if own else {}
    if type(fields.get("version")) is int:
        fields["version"] = str(fields["version"])
    for name in ("id", "version"):
        if not isinstance(fields.get(name, ""), str):  # 1.10 has become 1.1 by now
            raise ConfigError(f"{name} must be text, not {fields[name]!r}. Put it in quotes.")
    for name, known in _NESTED.items():
        if name in fields:
            _fields(fields[name], f"field of {name}", known)
    if isinstance(params := fields.get("params") or {}, Mapping):
        fields["params"] = {**base.get("params", {}), **params}
    try:
        return TaskSpec(**base | fields)
    except ValidationError as error:
        raise ConfigError(f"{field_problems(error)}.") from error


def _fields(node: Any, kind: str, known: Sequence[str]) -> dict[str, Any]:
    if not isinstance(node, Mapping):
        raise ConfigError(f"Expected a mapping with any of {', '.join(known)}, not {node!r:.60}.")
    for key in node:
        if key not in known:
            raise ConfigError(unknown(kind, key, known))
    return dict(node)


def _items(node: Any, name: str) -> list[Any]:
    if not (isinstance(node, list) and node):
        raise ConfigError(f"{name} must be a list of one or more entries, not {node!r:.60}.")
    return node


def _parse(path: Path) -> Any:
    if path.stat().st_size > MAX_BYTES:
        raise ConfigError(f"A task file has {MAX_BYTES} bytes at most.")
    try:
        if path.suffix.lower() == ".json":
            document = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        else:
            document = _parse_yaml(path.read_bytes())
    except (ValueError, RecursionError) as error:
        advice = " Save it as UTF-8." * ("utf-" in str(error).lower())
        raise ConfigError(f"{str(error).rstrip('.')}.{advice}") from error
    _check_size(document)
    return document


def _parse_yaml(content: bytes) -> Any:
    import yamlrocks  # all of YAML 1.2, in which 1e-3 is a number, with its own limit on aliases

    def refuse(tag: str, _: Any) -> None:
        raise ValueError(f"A task file has no tags, such as {tag}")

    strict = yamlrocks.OPT_DUPLICATE_KEYS_ERROR | yamlrocks.OPT_REJECT_COMPLEX_KEYS
    documents = yamlrocks.loads_all(content, option=strict, tag_handler=refuse)
    first, *others = [each for each in documents if each is not None] or [None]
    if others:
        raise ValueError("A task file is one YAML document, so it has no second ---")
    return first


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"found duplicate key {key!r}")
        fields[key] = value
    return fields


def _check_size(document: Any) -> None:
    level, count = [document], 0
    for _ in range(MAX_DEPTH):
        branches = [node for node in level if isinstance(node, dict | list)]
        if (count := count + sum(map(len, branches))) > MAX_VALUES:
            break
        level = [
            v for node in branches for v in (node.values() if isinstance(node, dict) else node)
        ]
        if not level:
            return
    raise ConfigError(f"A task file has {MAX_VALUES:,} values at most, nested {MAX_DEPTH} deep.")
