"""The videos of an evaluation: its failures first, filmed afterwards from what was stored."""

import contextlib
import functools
import heapq
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from hylo_core import ConfigError
from hylo_core.batch.checks import check_count
from hylo_core.formats.files import HIDDEN, naming_failures, sole_writer
from hylo_core.protocol.errors import require
from hylo_gym.datasets.filming import film
from hylo_gym.datasets.header import Origin
from hylo_gym.datasets.stage import Stage
from hylo_gym.datasets.step_recorder import StepRecorder
from hylo_gym.datasets.stored import StoredEpisode
from hylo_gym.rollouts.episode_table import Episode, EpisodeTable
from hylo_gym.rollouts.job import Job
from hylo_gym.viewing.screen import Screen
from hylo_gym.viewing.video import open_video

_ORDER = ("failure", "sim_error", "unjudged_sim_error", "unjudged", "success")
_MAX_VIDEOS = 9999
_NAME_LENGTH = 48  # characters of a task's id, each of up to 4 bytes


class Highlights:
    def __init__(self, resources: contextlib.ExitStack, job: Job, folder: Path, count: int) -> None:
        require("av", "video")
        self._count, self._folder = check_count("videos", count, _MAX_VIDEOS), folder
        if folder.suffix == ".mp4":
            raise ConfigError(
                f"An evaluation saves several videos, so name a folder, not {folder}."
            )
        # All are filmed in here first. While it exists, any videos beside it are a killed job's.
        self._unfinished = folder / f"{HIDDEN}videos"
        if any(folder.glob("*.mp4")) and not self._unfinished.exists():
            raise ConfigError(f"{folder} has videos already. Choose another folder.")
        with naming_failures(folder):
            folder.mkdir(parents=True, exist_ok=True)
        resources.enter_context(sole_writer(folder / "videos"))
        self._job, self._resources, self._kept = job, resources, list[StoredEpisode]()
        self._can_repeat = job.batch.spec().capabilities.seedable
        self._recorder = StepRecorder(job.batch, job.config, False if self._can_repeat else None)

    def consider(self, slots: np.ndarray, rows: np.ndarray) -> None:
        new = dict(zip(EpisodeTable(rows), slots.tolist(), strict=True))
        kept = {each.episode: each for each in self._kept}
        self._kept = [
            kept.get(episode) or self._recorder.cut(new[episode], episode)
            for episode in self._first([*kept, *new])
        ]

    def film(self, episodes: EpisodeTable) -> None:
        """`episodes` are all of the report's. Any that an earlier job played are played again."""
        missing = set(self._first(episodes)) - {each.episode for each in self._kept}
        if missing and self._can_repeat:
            for slots, rows in self._job.play_again(EpisodeTable.of(list(missing)).rows):
                self.consider(slots, rows)
        self._unfinished.mkdir(exist_ok=True)
        videos = [self._film_one(rank, stored) for rank, stored in enumerate(self._kept, 1)]
        for video in videos:
            video.replace(self._folder / video.name)
        shutil.rmtree(self._unfinished)

    def _first(self, episodes: Iterable[Episode]) -> list[Episode]:
        return heapq.nsmallest(self._count, episodes, lambda e: (_ORDER.index(e.outcome), e))

    def _film_one(self, rank: int, stored: StoredEpisode) -> Path:
        episode, task = stored.episode, Origin.of(self._job).task_of(stored.episode)
        name = re.sub(r"\W+", "_", task.spec.id)[-_NAME_LENGTH:]
        path = self._unfinished / f"{rank:02}_{episode.outcome}_{name}_{episode.number}.mp4"
        path.unlink(missing_ok=True)
        with open_video(path, fps := stored.contents.spec.control_hz) as append:
            film(stored, task, Screen(append, fps), None, lambda: self._stage)
        return path

    @functools.cached_property
    def _stage(self) -> Stage:
        config = self._job.config
        stage = Stage(Origin.of(self._job), config, config.open(1))
        return self._resources.enter_context(contextlib.closing(stage))
