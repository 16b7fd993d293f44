"""The videos of an evaluation: its failures first, replayed from the actions that were taken."""

import contextlib
import os
import re
import warnings
from pathlib import Path

import numpy as np

from hylo_core import CapabilityError, ConfigError
from hylo_core.checks import check_count
from hylo_core.errors import require
from hylo_core.factories import Factory
from hylo_gym.evaluation.job import Job
from hylo_gym.recording.file import Header, Take, takes_of
from hylo_gym.recording.player import Player
from hylo_gym.recording.tape import Tape
from hylo_gym.viewing.screen import Screen
from hylo_gym.viewing.video import open_video

_ORDER = ("failure", "sim_error", "success")
_MAX_VIDEOS = 9999


class Highlights:
    def __init__(self, job: Job, id: Factory, folder: str | os.PathLike[str], count: int) -> None:
        require("av", "video")
        self._count, self._folder = check_count("videos", count, _MAX_VIDEOS), Path(folder)
        if job.batch.details().picks_episodes:
            raise CapabilityError(f"{job.plan.environment} can't play an episode again to film it.")
        if self._folder.suffix == ".mp4":
            raise ConfigError(
                f"An evaluation saves several videos, so name a folder, not {folder}."
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        if any(self._folder.glob("*.mp4")):
            raise ConfigError(f"{folder} has videos already. Choose another folder.")
        self._id, self._keywords, self._header = id, job.native_keywords, Header.of(job, id)
        self._tape = Tape(job.batch)
        self._kept: list[Take] = []

    def consider(self, slots: np.ndarray, rows: np.ndarray) -> None:
        self._kept += takes_of(rows, self._tape.cut(slots))
        self._kept.sort(key=lambda take: (_ORDER.index(take.episode.outcome), take.episode))
        del self._kept[self._count :]

    def film(self) -> None:
        player = Player(self._header, self._id, 1, self._keywords, is_filmed=True)
        with contextlib.closing(player):
            for rank, take in enumerate(self._kept, 1):
                episode = take.episode
                task = re.sub(r"\W+", "_", self._header.plan.tasks[episode.task].id)[-100:]
                path = self._folder / f"{rank:02}_{episode.outcome}_{task}_{episode.number}.mp4"
                with open_video(path, player.batch.spec().control_hz) as append:
                    player.batch.watchers[:] = [Screen(player.batch, append)]
                    (trajectory,) = player.replay([take])
                if trajectory.difference:
                    message = f"{path} is not quite what was evaluated. {trajectory.difference}"
                    warnings.warn(message, stacklevel=3)
