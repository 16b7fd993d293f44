"""A recording as a Minari dataset."""

import contextlib
import copy
import errno
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec as GymSpec

from hylo_core import ConfigError
from hylo_core.formats.files import creating, naming_failures, write_whole
from hylo_core.protocol.errors import require
from hylo_gym.datasets.exports.episodes import episodes_to_export
from hylo_gym.datasets.replaying import Replay
from hylo_gym.datasets.trajectory import Trajectory
from hylo_gym.registry.entries import gym_spec
from hylo_gym.rollouts.job import ShowProgress

_BYTES_AT_ONCE = 2**26
_OF_AN_EPISODE = 2**17  # bytes at most, for HDF5's bookkeeping


def to_minari(
    path: str | os.PathLike[str],
    dataset_id: str,
    *,
    progress: ShowProgress = lambda done, total: None,
    **keywords: Any,
) -> Path:
    """Write a dataset for `minari.load_dataset(dataset_id)`. `keywords` are as for `Replay`."""
    minari, replay = require("minari", "minari"), episodes_to_export(path, keywords)
    folder = _folder_of(minari, dataset_id)
    with contextlib.closing(replay), creating(folder, "a dataset") as partial:
        partial.mkdir()
        storage = _new_storage(minari, partial / "data", dataset_id, replay)
        waiting, size = [], 0
        for done, each in enumerate(replay, 1):
            waiting.append(each)
            size += 8 * len(each.rewards) * gym.spaces.flatdim(replay.view.space) + _OF_AN_EPISODE
            if size > _BYTES_AT_ONCE or done == len(replay):
                _check_room(partial, size)
                storage.update_episodes([_episode(minari, each) for each in waiting])
                numbers = range(done - len(waiting), done)
                storage.update_episode_metadata(map(_metadata, waiting), numbers)
                waiting, size = [], 0
            progress(done, len(replay))
    return folder


def _check_room(folder: Path, more: int) -> None:
    """HDF5 crashes the process when a write fails, so none may."""
    if shutil.disk_usage(folder).free < more:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with tempfile.TemporaryFile(dir=folder) as trial:  # a file's size may have a cap too
        trial.truncate(more + sum(file.stat().st_size for file in folder.rglob("*")))


def _folder_of(minari: Any, dataset_id: str) -> Path:
    """Make the namespaces that it lies in, too."""
    try:
        namespace, *_ = minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
    except (ValueError, TypeError) as error:
        raise ConfigError(
            f"A Minari id is like pick/expert-v0, with two letters or more in each part, "
            f"not {dataset_id!r}."
        ) from error
    folder = Path(minari.storage.get_dataset_path(dataset_id))
    with naming_failures(folder.parent):
        folder.parent.mkdir(parents=True, exist_ok=True)
    for parent in folder.parents[: len(Path(namespace or "").parts)]:
        if not (marker := parent / minari.namespace.NAMESPACE_METADATA_FILENAME).exists():
            write_whole(marker, "{}")
    return folder


def _new_storage(minari: Any, folder: Path, dataset_id: str, replay: Replay) -> Any:
    """Minari's own function for this would write the dataset in its final place."""
    plan, spec = replay.file.origin.plan, _env_spec(replay)
    description = replay.view.describe(plan.tasks)
    storage = minari.dataset.minari_storage.MinariStorage.new(
        folder, description.observation_space, description.action_space, spec, jpeg_encoding=False
    )
    storage.update_metadata(
        {
            "dataset_id": dataset_id,
            "minari_version": minari.__version__,
            "algorithm_name": plan.policy,
            "description": f"{', '.join(task.id for task in plan.tasks)}: the split {plan.split}.",
            "requirements": ["hylo-gym"],
        }
    )
    return storage


def _env_spec(replay: Replay) -> GymSpec | None:
    """Return what `recover_environment()` makes. It has no placement, so no token."""
    config, origin = replay.config, replay.file.origin
    if not isinstance(config.entry.factory, str):
        return None
    keywords = config.keywords() | {"terminate_on_success": origin.ending.terminate_on_success}
    if runtime := config.placement.default_runtime:
        keywords["default_runtime"] = runtime
    task = origin.plan.tasks[0].model_dump(mode="json")
    return gym_spec(copy.replace(config.entry, keywords=keywords, task=task, horizon=None))


def _episode(minari: Any, each: Trajectory) -> Any:
    hidden = {"privileged": each.privileged} if each.privileged else {}
    return minari.data_collector.EpisodeBuffer(
        # `reset(seed=, options=)` with these two plays the episode's task.
        seed=each.task.seed if each.task.split == "train" else None,
        options={"task": each.task.model_dump_json()},
        observations=each.observations,
        actions=each.actions.astype(np.float32),
        rewards=each.rewards,
        terminations=each.terminated,
        truncations=each.truncated,
        infos={"success": np.insert(each.success, 0, False), **hidden},
    )


def _metadata(each: Trajectory) -> dict[str, str]:
    return {
        "task_id": each.task.spec.id,
        "instruction": each.instruction,
        "params": json.dumps(each.task.spec.params),
        "outcome": each.outcome,
    }
