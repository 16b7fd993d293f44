"""Tasks and results as the flat fields of the batch extension, and back.

A column of numbers travels as an array. Any other travels as a list or, if every row holds the
same text or None, as that one value. Names such as `info/distance` stand for nested keys.
"""

from __future__ import annotations

import functools
import json
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core.batch.task_array import TaskArray, TaskInSplit
from hylo_core.protocol.batches import (
    BatchedObservation,
    BatchedStepResult,
    FlatState,
    Layout,
    objects,
)
from hylo_core.protocol.contracts import TaskSpec
from hylo_core.protocol.errors import TaskError
from hylo_core.server.wire import Fields, check_nesting, read_json

_GROUPS = ("images", "extra", "info", "privileged", "arrays")
_MAX_REMEMBERED_LINE = 2**16
_lines: weakref.WeakKeyDictionary[TaskInSplit, str] = weakref.WeakKeyDictionary()


def of_tasks(tasks: TaskArray) -> Fields:
    """`scenarios` has a line of JSON for each distinct spec and split. `choices` index those."""
    lines, choices = [], np.zeros(len(tasks), np.int64)
    for index, (scenario, rows) in enumerate(tasks.groups()):
        if scenario not in _lines:
            spec = scenario.spec.model_dump(mode="json")
            _lines[scenario] = json.dumps({"spec": spec, "split": scenario.split})
        lines.append(_lines[scenario])
        choices[rows] = index
    return {
        "scenarios": "\n".join(lines),
        "choices": choices,
        "seeds": tasks.seeds,
        "episode_indices": tasks.episode_indices,
    }


def to_tasks(scenarios: Any, choices: Any, seeds: Any, episode_indices: Any) -> TaskArray:
    for column, dtype in ((choices, "int64"), (seeds, "uint64"), (episode_indices, "uint64")):
        if not isinstance(column, np.ndarray) or column.dtype != dtype or column.ndim != 1:
            raise TaskError(f"Expected a flat {dtype} array, not {column!r:.80}.")
    if not isinstance(scenarios, str):
        raise TaskError("scenarios must be text, with a line of JSON for each.")
    if not scenarios.count("\n") < len(choices) == len(seeds) == len(episode_indices):
        raise TaskError("Each slot needs a choice, a seed and an index, and each scenario a slot.")
    lines = scenarios.split("\n")
    if choices.view(np.uint64).max() >= len(lines):  # where a negative one is large
        raise TaskError(f"Each choice must be from 0 to {len(lines) - 1}.")
    distinct = objects(None, len(lines))
    for index, line in enumerate(lines):
        distinct[index] = (_recall if len(line) < _MAX_REMEMBERED_LINE else _read_scenario)(line)
    return TaskArray(distinct[choices], seeds, episode_indices)


def _read_scenario(line: str) -> TaskInSplit:
    fields = read_json(line)
    check_nesting(fields)
    return TaskInSplit(TaskSpec.model_validate(fields["spec"]), str(fields["split"]))


_recall = functools.lru_cache(maxsize=1024)(_read_scenario)  # work on a TaskInSplit is cached by id


def of_observation(observation: BatchedObservation) -> Fields:
    fields = {
        "state": observation.state.flat,
        "time": observation.time,
        "instruction": narrow(observation.instruction),
    }
    add_group(fields, "images/", observation.images)
    add_group(fields, "extra/", observation.extra)
    return fields


def of_result(result: BatchedStepResult) -> Fields:
    fields = of_observation(result.observation)
    fields["reward"] = result.reward
    fields["terminated"] = result.terminated
    fields["truncated"] = result.truncated
    fields["success"] = result.success
    if result.has_reward is not None:
        fields["has_reward"] = result.has_reward
    if result.has_success is not None:
        fields["has_success"] = result.has_success
    add_group(fields, "info/", result.info)
    return fields


def to_observation(fields: Fields, layout: Layout) -> BatchedObservation:
    return _observation(fields, layout, groups(fields, len(fields["time"])))


def to_result(fields: Fields, layout: Layout) -> BatchedStepResult:
    nested = groups(fields, len(fields["time"]))
    return BatchedStepResult(
        _observation(fields, layout, nested),
        fields["reward"],
        fields["terminated"],
        fields["truncated"],
        fields["success"],
        nested["info"],
        fields.get("has_reward"),
        fields.get("has_success"),
    )


def _observation(fields: Fields, layout: Layout, nested: Fields) -> BatchedObservation:
    time = fields["time"]
    instructions = widen(fields["instruction"], len(time))
    state = FlatState(fields["state"], layout)
    return BatchedObservation(state, nested["images"], instructions, time, nested["extra"])


def add_group(fields: Fields, prefix: str, columns: Mapping[str, np.ndarray]) -> None:
    for key, column in columns.items():
        fields[prefix + key] = column if column.dtype.kind in "biuf" else narrow(column)


def groups(fields: Fields, rows: int) -> dict[str, dict[str, np.ndarray]]:
    """Undo `add_group`."""
    nested: dict[str, Fields] = {name: {} for name in _GROUPS}
    for name, value in fields.items():
        if "/" in name:
            group, key = name.split("/", 1)
            nested[group][key] = value if type(value) is np.ndarray else widen(value, rows)
    return nested


def narrow(column: np.ndarray) -> Any:
    """Return the form in which a column that isn't numbers travels."""
    values = column.tolist()
    first = values[0] if values else ()
    try:
        is_uniform = (first is None or type(first) is str) and values.count(first) == len(values)
    except ValueError:  # some row holds an array
        is_uniform = False
    return first if is_uniform else values


def widen(value: Any, rows: int) -> np.ndarray:
    """Undo `narrow`."""
    if isinstance(value, list):
        return np.fromiter(value, object, rows)
    return value if isinstance(value, np.ndarray) else objects(value, rows)
