"""A recording's episodes, with whatever observations are asked for."""

import contextlib
import itertools
import os
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from hylo_core import ConfigError, RecordingError
from hylo_core.checks import check_count
from hylo_core.errors import unknown
from hylo_core.factories import Factory
from hylo_core.trust import names_code, names_file, offered_keywords
from hylo_gym import registry
from hylo_gym.evaluation.episode_table import OUTCOMES
from hylo_gym.evaluation.job import MAX_EPISODES
from hylo_gym.native import load_if_here, tasks_of
from hylo_gym.observations import asks_for_images
from hylo_gym.recipes import Recipe
from hylo_gym.recording.file import RecordingFile
from hylo_gym.recording.player import Player, Trajectory
from hylo_gym.viewing.screen import DEFAULT_SIZE, Screen
from hylo_gym.viewing.video import open_video

_NAME_NOTHING = ("cameras", "obs_mode")
_OF_THE_EPISODES = {*registry.INTERFACE_KEYWORDS, "terminate_on_success"} - {"obs_mode"}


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
        if fixed := keywords.keys() & _OF_THE_EPISODES:
            raise ConfigError(
                f"A replay has the recording's episodes, so it takes no {min(fixed)}."
            )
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
        if id is None and self.id not in {*registry.ids, *registry.names}:
            self._refuse(f"the env {self.header.id!r:.200}, which isn't registered. Name the env")
        self.entry = registry.resolve(self.id)
        self.keywords = {**self._stored_keywords(keywords), **keywords}
        has_images = asks_for_images({**self.entry.keywords, **self.keywords})
        usual = 1 if has_images else Recipe(**self.entry.recipe).slots  # whole episodes are held
        self._slots = 1 if video else min(usual if num_envs is None else num_envs, self._count or 1)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Trajectory]:
        video, camera, size = self._film
        with contextlib.ExitStack() as resources:
            player = Player(self.header, self.id, self._slots, self.keywords, bool(video))
            resources.callback(player.close)
            own_tasks = tasks_of(player.batch, self.entry.factory)
            for task in self.header.plan.tasks:
                if names_code(task, own_tasks) or names_file(task, own_tasks):
                    self._refuse(f"code or a file, in its task {task.id!r:.80}. Leave it unopened")
            if video:
                append = resources.enter_context(open_video(video, player.batch.spec().control_hz))
                player.batch.watchers.append(Screen(player.batch, append, camera, size))
            takes = (each for each in self._file.takes() if each.episode.outcome in self._outcomes)
            chosen = itertools.islice(takes, self._count)
            while group := list(itertools.islice(chosen, self._slots)):
                for trajectory in player.replay(group):
                    if self._strict and trajectory.difference:
                        raise RecordingError(describe_difference(trajectory))
                    yield trajectory

    def _stored_keywords(self, given: Mapping[str, Any]) -> dict[str, Any]:
        stored = {k: v for k, v in self.header.plan.keywords.items() if k not in _OF_THE_EPISODES}
        if given.get("cameras"):
            stored.pop("obs_mode", None)
        harmless = {*_NAME_NOTHING, *offered_keywords(load_if_here(self.entry.factory)), *given}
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
