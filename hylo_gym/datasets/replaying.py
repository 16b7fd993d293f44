"""A recording's episodes, with whatever observations are asked for."""

import contextlib
import itertools
import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from hylo_core import ConfigError, RecordingError
from hylo_core.batch.checks import check_count
from hylo_core.batch.factories import Factory
from hylo_core.batch.trust import names_code, names_file, offered_keywords
from hylo_core.protocol.errors import unknown
from hylo_gym.config import Entry, EnvConfig
from hylo_gym.datasets.file import RecordingFile
from hylo_gym.datasets.replayer import Replayer, Trajectory
from hylo_gym.registry import entries
from hylo_gym.rollouts.episode_table import OUTCOMES
from hylo_gym.rollouts.job import MAX_EPISODES
from hylo_gym.viewing.screen import DEFAULT_SIZE, Screen
from hylo_gym.viewing.video import open_video

_NAME_NOTHING = ("cameras", "obs_mode")  # no file and no code
_FIXED = ("task", "max_episode_steps", "terminate_on_success", "render_mode", "autoreset_mode")


class Replay:
    """Iterating over it runs a recording's episodes again, and yields a Trajectory for each."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        id: Factory | None = None,
        episodes: int | None = None,
        outcomes: Collection[str] = OUTCOMES,
        num_envs: int | None = None,
        video: str | os.PathLike[str] | None = None,
        camera: str | None = None,
        size: int = DEFAULT_SIZE,
        strict: bool = True,
        trust: bool = False,
        **keywords: Any,
    ) -> None:
        self._file, self._trust, self._strict = RecordingFile(path), trust, strict
        self.header, self._film = self._file.header, (video, camera, size)
        if camera and not video:
            raise ConfigError("camera is for a video. For observations, give cameras.")
        self._outcomes = (outcomes,) if isinstance(outcomes, str) else tuple(outcomes)
        for outcome in self._outcomes:
            if outcome not in OUTCOMES:
                raise ConfigError(unknown("outcome", outcome, OUTCOMES))
        codes = [OUTCOMES.index(outcome) for outcome in self._outcomes]
        self._count = int(np.isin(self._file.episodes()["outcome"], codes).sum())
        if episodes is not None:
            self._count = min(self._count, check_count("episodes", episodes, MAX_EPISODES))
        self.id = self.header.id if id is None else id
        if id is None and self.id not in {*entries.ids, *entries.names}:
            self._refuse(f"the env {self.header.id!r:.200}, which isn't registered. Name the env")
        entry = entries.resolve(self.id)
        EnvConfig.parse(entry, keywords).refuse("A replay has the recording's episodes", *_FIXED)
        self.config = EnvConfig.parse(entry, self._stored_keywords(entry, keywords) | keywords)
        self._num_envs = 1 if video else num_envs

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Trajectory]:
        video, camera, size = self._film
        with contextlib.ExitStack() as resources:
            replayer = resources.enter_context(contextlib.closing(self._open()))
            own_tasks = self.config.tasks(replayer.batch)
            for task in self.header.plan.tasks:
                if names_code(task, own_tasks) or names_file(task, own_tasks):
                    self._refuse(f"code or a file, in its task {task.id!r:.80}. Leave it unopened")
            if video:
                append = resources.enter_context(
                    open_video(video, replayer.batch.spec().control_hz)
                )
                replayer.batch.watchers.append(Screen(replayer.batch, append, camera, size))
            chosen = itertools.islice(self._file.stored_episodes(self._outcomes), self._count)
            while group := list(itertools.islice(chosen, replayer.batch.batch_size)):
                for trajectory in replayer.replay(group):
                    if self._strict and trajectory.difference:
                        raise RecordingError(describe_difference(trajectory))
                    yield trajectory

    def _open(self) -> Replayer:
        config = self.config.with_reward_terms() if self._film[0] else self.config
        slots = self._num_envs
        if slots is None:  # whole episodes are held in memory, so with images one slot is enough
            single = Replayer(self.header, config, 1)
            if single.batch.spec().observation.cameras:
                return single
            single.close()
            slots = config.usual_slots
        return Replayer(self.header, config, min(slots, self._count or 1))

    def _stored_keywords(self, entry: Entry, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return those that the env wasn't registered with."""
        registered = EnvConfig.parse(entry, {}).identity()
        stored = {
            name: value
            for name, value in self.header.plan.keywords.items()
            if name not in _FIXED and (name, value) not in registered.items()
        }
        if given.get("cameras"):
            stored.pop("obs_mode", None)
        harmless = {*_NAME_NOTHING, *offered_keywords(entry.load()), *given}
        for key in stored.keys() - harmless:
            self._refuse(f"the keyword {key!r:.80}, which might import code. Give it yourself")
        return stored

    def _refuse(self, what: str) -> None:
        """A stranger's recording is data: by default it has nothing imported or opened."""
        if not self._trust:
            raise RecordingError(
                f"{self._file.path} names {what} or, if you trust it, pass --trust."
            )


def describe_difference(trajectory: Trajectory) -> str:
    task = trajectory.task
    return f"Episode {task.episode_index} of {task.spec.id} didn't replay. {trajectory.difference}"
