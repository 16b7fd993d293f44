"""A recording as a Minari or a LeRobot dataset, written by that library itself."""

import contextlib
import copy
import itertools
import os
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from hylo_core import ConfigError, RecordingError
from hylo_core.protocol.errors import require
from hylo_gym.datasets.replayer import Trajectory
from hylo_gym.datasets.replaying import Replay
from hylo_gym.interfaces.vector_env import VectorEnv
from hylo_gym.registry.entries import gym_spec
from hylo_gym.rollouts.job import ShowProgress
from hylo_wrappers.lerobot import LeRobotKeys
from hylo_wrappers.trees import take

_EXPORTED = ("success", "failure", "unjudged")  # a simulator error's last step never happened
_BYTES_AT_ONCE = 2**26
_MIN_VIDEO_SIDE = 32


def to_minari(
    path: str | os.PathLike[str],
    dataset_id: str,
    *,
    progress: ShowProgress = lambda done, total: None,
    **keywords: Any,
) -> Path:
    """Write a dataset for `minari.load_dataset(dataset_id)`. `keywords` are as for `Replay`."""
    minari, replay = require("minari", "minari"), _replay_of(path, keywords)
    try:
        minari.dataset.minari_dataset.parse_dataset_id(dataset_id)
    except (ValueError, TypeError) as error:
        raise ConfigError(
            f"A Minari id is like pick/expert-v0, with two letters or more in each part, "
            f"not {dataset_id!r}."
        ) from error
    plan, folder = replay.header.plan, Path(minari.storage.get_dataset_path(dataset_id))
    config, first = replay.config, plan.tasks[0]
    # `dataset.recover_environment()` runs the first task. The spec has no placement, so no token.
    keywords = config.keywords() | {
        "terminate_on_success": replay.header.ending.terminate_on_success
    }
    if runtime := config.placement.default_runtime:
        keywords["default_runtime"] = runtime
    task = first.model_dump(mode="json")
    spec = gym_spec(copy.replace(config.entry, keywords=keywords, task=task, horizon=None))
    place = config.placement.model_dump(exclude_unset=True)
    with _new_folder(folder), gym.make(spec, **place) as env, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="minari.utils")  # of an unset author, and the like
        env.unwrapped.spec = spec
        dataset = minari.create_dataset_from_buffers(
            dataset_id,
            [],
            env=env if isinstance(config.entry.factory, str) else None,
            observation_space=env.observation_space,
            action_space=env.action_space,
            algorithm_name=plan.policy,
            description=f"{', '.join(task.id for task in plan.tasks)}: the split {plan.split}.",
            requirements=["hylo-gym"],
            jpeg_encoding=False,
        )
        episodes, size = [], 0
        for done, each in enumerate(replay, 1):
            episodes.append(_minari_episode(minari, each))
            size += 8 * len(each.rewards) * gym.spaces.flatdim(env.observation_space)
            if size > _BYTES_AT_ONCE or done == len(replay):
                dataset.update_dataset_from_buffer(episodes)
                episodes, size = [], 0
            progress(done, len(replay))
    return folder


def _minari_episode(minari: Any, each: Trajectory) -> Any:
    return minari.data_collector.EpisodeBuffer(
        seed=each.task.seed if each.task.split == "train" else None,  # as `reset(seed=)` means it
        observations=each.observations,
        actions=each.actions.astype(np.float32),
        rewards=each.rewards,
        terminations=each.terminated,
        truncations=each.truncated,
        infos={"success": np.insert(each.success, 0, False)},
    )


def to_lerobot(
    path: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    progress: ShowProgress = lambda done, total: None,
    **keywords: Any,
) -> Path:
    """Write a dataset for `LeRobotDataset(name, root=folder)`. `keywords` are as for `Replay`."""
    datasets, replay = require("lerobot.datasets", "lerobot"), _replay_of(path, keywords)
    with contextlib.closing(VectorEnv(1, replay.config)) as envs:
        description, root = envs.description, Path(folder).absolute()
    if not (fps := description.spec.control_hz).is_integer():
        raise ConfigError(f"LeRobot needs a whole number of frames a second, not {fps}.")
    keys, trajectories = LeRobotKeys(description), iter(replay)
    first = next(trajectories)
    features = {name: _feature(values) for name, values in _columns(keys, first).items()}
    features["action"]["names"] = list(description.action_labels)
    partial = root.with_name(f"{root.name}.{os.getpid()}.partial")  # its encoder can crash outright
    _check_new(root)
    with _new_folder(partial):
        dataset = datasets.LeRobotDataset.create(f"local/{root.name}", int(fps), features, partial)
        with contextlib.ExitStack() as writing:
            writing.callback(dataset.finalize)
            for done, each in enumerate(itertools.chain([first], trajectories), 1):
                columns = _columns(keys, each)
                for step in range(len(each.rewards)):
                    dataset.add_frame(take(columns, step) | {"task": each.instruction})
                dataset.save_episode(parallel_encoding=False)  # which would fork
                progress(done, len(replay))
    return partial.rename(root)


def _columns(keys: LeRobotKeys, each: Trajectory) -> dict[str, np.ndarray]:
    """Under the names that LeRobot's evaluation loop gives the wrapper's keys."""
    seen = keys(each.observations)
    renamed = {"agent_pos": "state", "environment_state": "environment_state"}
    return {
        **{f"observation.{new}": seen[old] for old, new in renamed.items() if old in seen},
        **{f"observation.images.{name}": rows for name, rows in seen.get("pixels", {}).items()},
        "action": each.actions.reshape(len(each.actions), -1).astype(np.float32),
        "next.reward": each.rewards[:, None].astype(np.float32),
        "next.success": each.success[:, None],
        "next.done": (each.terminated | each.truncated)[:, None],
    }


def _feature(values: np.ndarray) -> dict[str, Any]:
    if values.ndim == 4:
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


def _replay_of(path: str | os.PathLike[str], keywords: dict[str, Any]) -> Replay:
    replay = Replay(path, **{"outcomes": _EXPORTED, **keywords})
    if not len(replay):
        raise RecordingError(f"{path} has no episode to export.")
    return replay


def _check_new(folder: Path) -> None:
    if folder.exists():
        raise ConfigError(f"{folder} exists, and a dataset is never overwritten.")


@contextlib.contextmanager
def _new_folder(folder: Path) -> Iterator[None]:
    """Half a dataset would pass for a whole one, so a failure removes it."""
    _check_new(folder)
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
