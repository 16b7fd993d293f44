"""A recording as a LeRobot dataset."""

import contextlib
import itertools
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core import ConfigError
from hylo_core.formats.files import creating, naming_failures
from hylo_core.protocol.errors import require
from hylo_gym.datasets.exports.episodes import episodes_to_export
from hylo_gym.datasets.trajectory import Trajectory
from hylo_gym.rollouts.job import ShowProgress
from hylo_wrappers.lerobot import LeRobotKeys
from hylo_wrappers.trees import take

_MIN_VIDEO_SIDE = 32
_TASKS_FILE = "meta/hylo_episodes.jsonl"  # LeRobot's own idea of a task is only its instruction


def to_lerobot(
    path: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    progress: ShowProgress = lambda done, total: None,
    **keywords: Any,
) -> Path:
    """Write a dataset for `LeRobotDataset(name, root=folder)`. `keywords` are as for `Replay`."""
    datasets, replay = require("lerobot.datasets", "lerobot"), episodes_to_export(path, keywords)
    root = Path(folder).absolute()
    with naming_failures(root.parent):
        root.parent.mkdir(parents=True, exist_ok=True)
    with creating(root, "a dataset") as partial, contextlib.ExitStack() as writing:
        writing.callback(replay.close)
        description = replay.view.describe(())
        if not (fps := description.spec.control_hz).is_integer():
            raise ConfigError(f"LeRobot needs a whole number of frames a second, not {fps}.")
        keys, trajectories = LeRobotKeys(description), iter(replay)
        first = next(trajectories)
        features = {name: _feature(values) for name, values in _columns(keys, first).items()}
        features["action"]["names"] = list(description.action_labels)
        dataset = datasets.LeRobotDataset.create(f"local/{root.name}", int(fps), features, partial)
        writing.callback(dataset.finalize)
        tasks = writing.enter_context((partial / _TASKS_FILE).open("w", encoding="utf-8"))
        for index, each in enumerate(itertools.chain([first], trajectories)):
            columns = _columns(keys, each)
            for step in range(len(each.rewards)):
                dataset.add_frame(take(columns, step) | {"task": each.instruction})
            dataset.save_episode(parallel_encoding=False)  # which would fork
            about = {"outcome": each.outcome, "task": each.task.model_dump(mode="json")}
            print(json.dumps({"episode_index": index, **about}), file=tasks)
            progress(index + 1, len(replay))
    return root


def _columns(keys: LeRobotKeys, each: Trajectory) -> dict[str, np.ndarray]:
    """Under the names that LeRobot's evaluation loop gives the wrapper's keys."""
    seen = keys(each.observations)
    renamed = {"agent_pos": "state", "environment_state": "environment_state"}
    return {
        **{f"observation.{new}": seen[old] for old, new in renamed.items() if old in seen},
        **{f"observation.images.{name}": rows for name, rows in seen.get("pixels", {}).items()},
        **{f"observation.{key}": seen[key] for key in keys.others},
        **{f"privileged.{name}": rows for name, rows in (each.privileged or {}).items()},
        "action": each.actions.reshape(len(each.actions), -1).astype(np.float32),
        "next.reward": each.rewards[:, None].astype(np.float32),
        "next.success": each.success[:, None],
        "next.done": (each.terminated | each.truncated)[:, None],
    }


def _feature(values: np.ndarray) -> dict[str, Any]:
    if values.ndim == 4 and values.dtype == np.uint8:
        if min(values.shape[1:3]) < _MIN_VIDEO_SIDE:
            raise ConfigError(
                f"LeRobot's video encoder needs at least {_MIN_VIDEO_SIDE} pixels a side."
            )
        return {
            "dtype": "video",
            "shape": values.shape[1:],
            "names": ["height", "width", "channels"],
        }
    return {"dtype": values.dtype.name, "shape": values.shape[1:], "names": None}
