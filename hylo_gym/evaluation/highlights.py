"""The videos of an evaluation: its failures first, replayed from the actions that were taken."""

import contextlib
import os
import re
import warnings
from pathlib import Path

import numpy as np

from hylo_core import CapabilityError, ConfigError
from hylo_core.batch.checks import check_count
from hylo_core.protocol.errors import require
from hylo_gym.datasets.file import Header, StoredEpisode, split_episodes
from hylo_gym.datasets.replayer import Replayer
from hylo_gym.datasets.step_recorder import StepRecorder
from hylo_gym.rollouts.job import Job
from hylo_gym.viewing.screen import Screen
from hylo_gym.viewing.video import open_video

_ORDER = ("failure", "sim_error", "unjudged_sim_error", "unjudged", "success")
_MAX_VIDEOS = 9999


class Highlights:
    def __init__(self, job: Job, folder: str | os.PathLike[str], count: int) -> None:
        require("av", "video")
        self._count, self._folder = check_count("videos", count, _MAX_VIDEOS), Path(folder)
        if not job.batch.spec().capabilities.seedable:
            raise CapabilityError(f"{job.plan.environment} can't play an episode again to film it.")
        if self._folder.suffix == ".mp4":
            raise ConfigError(
                f"An evaluation saves several videos, so name a folder, not {folder}."
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        if any(self._folder.glob("*.mp4")):
            raise ConfigError(f"{folder} has videos already. Choose another folder.")
        self._config, self._header = job.config.with_reward_terms(), Header.of(job)
        self._recorder = StepRecorder(job.batch)
        self._kept: list[StoredEpisode] = []

    def consider(self, slots: np.ndarray, rows: np.ndarray) -> None:
        self._kept += split_episodes(rows, self._recorder.cut(slots))
        self._kept.sort(key=lambda each: (_ORDER.index(each.episode.outcome), each.episode))
        del self._kept[self._count :]

    def film(self) -> None:
        replayer = Replayer(self._header, self._config, 1)
        with contextlib.closing(replayer):
            for rank, stored in enumerate(self._kept, 1):
                episode = stored.episode
                task = re.sub(r"\W+", "_", self._header.plan.tasks[episode.task].id)[-100:]
                path = self._folder / f"{rank:02}_{episode.outcome}_{task}_{episode.number}.mp4"
                with open_video(path, replayer.batch.spec().control_hz) as append:
                    replayer.batch.watchers[:] = [Screen(replayer.batch, append)]
                    (trajectory,) = replayer.replay([stored])
                if trajectory.difference:
                    message = f"{path} is not quite what was evaluated. {trajectory.difference}"
                    warnings.warn(message, stacklevel=3)
