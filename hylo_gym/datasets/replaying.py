"""A recording as a collection of episodes, with whatever observations are asked for."""

import contextlib
import functools
import json
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from hylo_core import CapabilityError, ConfigError, EnvSpec, Layout
from hylo_core.batch.factories import Factory
from hylo_core.protocol.errors import unknown
from hylo_core.protocol.state_keys import calibration_keys, without_calibration
from hylo_gym.config import KEYWORDS, EnvConfig
from hylo_gym.datasets.database import Database, Place
from hylo_gym.datasets.filming import film
from hylo_gym.datasets.header import IMAGE, PRIVILEGED
from hylo_gym.datasets.opening import open_env, open_recording
from hylo_gym.datasets.selection import select
from hylo_gym.datasets.simulating import Difference, Simulation
from hylo_gym.datasets.stage import Stage
from hylo_gym.datasets.stored import SUCCESS, TERMINATED, TRUNCATED, StoredEpisode
from hylo_gym.datasets.trajectory import Trajectory, paid_by_term
from hylo_gym.datasets.trusting import OF_THE_VIEW, check_tasks, config_of
from hylo_gym.interfaces.observations import ObservationFormat
from hylo_gym.policies.kept_models import portable_identity
from hylo_gym.rollouts.episode_table import OUTCOMES
from hylo_gym.viewing.screen import DEFAULT_SIZE, Screen
from hylo_gym.viewing.video import open_video


class Replay(Sequence[Trajectory]):
    """A recording's episodes, in the plan's order. docs/recording.md has the arguments."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        id: Factory | None = None,
        episodes: int | None = None,
        outcomes: Collection[str] = OUTCOMES,
        partial: bool = False,
        privileged: bool = False,
        reward_weights: Mapping[str, float] | None = None,
        check: bool = False,
        strict: bool = True,
        num_envs: int | None = None,
        video: str | os.PathLike[str] | None = None,
        camera: str | None = None,
        size: int = DEFAULT_SIZE,
        trust: bool = False,
        **keywords: Any,
    ) -> None:
        if camera and not video:
            raise ConfigError("camera is for a video. For observations, give cameras.")
        self.file = open_recording(path)
        self.simulates = check or not isinstance(self.file, Database)
        self._indices = select(self.file, outcomes, episodes, partial)
        self._id, self._keywords, self._trust, self._strict = id, keywords, trust, strict
        self._privileged, self._weights = privileged, dict(reward_weights or {})
        self._num_envs, self._film = num_envs, (video, camera, size)
        if self.simulates or id is not None or keywords.keys() - {"obs_mode"}:
            self._refuse_other_physics(self.config)

    @functools.cached_property
    def config(self) -> EnvConfig:
        """The env. Only drawing, snapshots and simulating need it."""
        return config_of(self.file, self._id, self._keywords, self._trust)

    def _refuse_other_physics(self, config: EnvConfig) -> None:
        defaults = {name: each.default for name, each in config.entry.parameters().items()}
        stored = {"backend": "cpu", **defaults, **self.file.origin.plan.keywords}
        portable = portable_identity(config)[0]
        for name, value in config.identity().items():
            is_new = name in self._keywords and stored.get(name) not in (value, portable[name])
            if is_new and not (self.simulates or name in OF_THE_VIEW):
                raise ConfigError(
                    f"This was recorded with another {name}. To simulate its actions with this "
                    "one, pass check=True (--check)."
                )

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        """An env that this opens, to draw or to simulate, stays open until `close`."""
        chosen = self._indices[index] if isinstance(index, slice) else [self._place_of(index)]
        found = [self._trajectory(*pair) for pair in self._read(chosen)]
        return found if isinstance(index, slice) else found[0]

    def __iter__(self) -> Iterator[Trajectory]:
        video, camera, size = self._film
        with contextlib.closing(self), contextlib.ExitStack() as resources:
            if video:
                fps = self.view.spec.control_hz
                screen = Screen(resources.enter_context(open_video(video, fps)), fps, size)
            for stored, difference in self._read(self._indices):
                trajectory = self._trajectory(stored, difference)
                if video:
                    film(
                        stored, trajectory.task, screen, camera, lambda: self._stage, self._weights
                    )
                yield trajectory

    def snapshot(self, index: int, step: int) -> bytes:
        """Return a snapshot of an episode after `step` steps, for `restore` or a `SnapshotInit`."""
        ((stored, _),) = self._read([self._place_of(index)])
        if step not in range(length := stored.episode.length):
            raise ConfigError(f"step must be from 0 to {length - 1} in this episode, not {step!r}.")
        next(self._stage.visit(stored, range(step, step + 1)))
        return self._stage.batch.snapshot_batch()[0]

    def close(self) -> None:
        """Close the envs that are open. They open again when they are needed."""
        for name in ("_stage", "_simulation"):
            if env := vars(self).pop(name, None):
                env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _place_of(self, index: int) -> int:
        if not -len(self) <= index < len(self):
            raise IndexError(f"There is no episode {index} among these {len(self)}.")
        return self._indices[index]

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_stage", "_simulation")}

    def _read(self, indices: Iterable[int]) -> Iterator[tuple[StoredEpisode, Difference | None]]:
        each = self.file.origin.plan.episodes_per_task
        places: Iterator[Place] = (divmod(int(index), each) for index in indices)
        if isinstance(self.file, Database) and not self.simulates:
            return ((stored, None) for stored in self.file.read(places))
        return self._simulation.run(places)

    @functools.cached_property
    def _stage(self) -> Stage:
        batch = open_env(self.file, self.config, 1)
        return self._admit(Stage(self.file.origin, self.config, batch))

    @functools.cached_property
    def _simulation(self) -> Simulation:
        slots = self._num_envs
        if slots is None:  # whole episodes are held in memory, so with images one slot is enough
            slots = 1 if self.view.cameras else self.config.usual_slots
        slots = min(slots, len(self) or 1)
        return self._admit(Simulation(self.file, self.config, slots, keeps_images=True))

    def _admit[E: (Stage, Simulation)](self, env: E) -> E:
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(env.close)
            if not self._trust:
                check_tasks(self.file, self.config, env.batch)
            on_failure.pop_all()
        return env

    @functools.cached_property
    def view(self) -> ObservationFormat:
        """The observations that the episodes have."""
        given, stored = self._keywords, self.file.origin.plan.keywords
        if self.simulates or given.get("cameras", stored.get("cameras")) != stored.get("cameras"):
            config, batch = self.config, self._stage.batch
            return ObservationFormat(batch.spec(), batch.details(), config.obs_mode, config.cameras)
        assert isinstance(self.file, Database)
        mode = given.get("obs_mode") or stored.get("obs_mode")
        mode = mode and KEYWORDS["obs_mode"].read("obs_mode", mode)
        return ObservationFormat(self.file.contents.spec, self.file.contents.details, mode)

    def _trajectory(self, stored: StoredEpisode, difference: Difference | None) -> Trajectory:
        task, ending = self.file.origin.task_of(stored.episode), stored["ending"][1:]
        if difference and self._strict:
            raise difference.as_error(task)
        return Trajectory(
            task,
            stored.instruction or task.spec.instruction,
            stored.episode.outcome,
            self.view.join(*self._observations(stored)),
            stored["action"][1:],
            self._reweighted(stored, task) if self._weights else stored["reward"][1:],
            ending & TERMINATED != 0,
            ending & TRUNCATED != 0,
            ending & SUCCESS != 0,
            difference,
            self._privileged_state(stored) if self._privileged else None,
        )

    def _observations(self, stored: StoredEpisode) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the flat state and the images. What wasn't stored is drawn now."""
        wanted, had = self.view.cameras, stored.contents.spec
        kept = {name: had.observation.cameras[name] for name in stored.contents.names_under(IMAGE)}
        if not wanted and self.view.layout.shapes == had.observation.state:
            return stored["observation"], {}
        if wanted.items() <= kept.items() and self._was_filmed_alike(had):
            return stored["observation"], {name: stored.images(name) for name in wanted}
        flat, images = self._stage.observations(stored)
        if self._was_filmed_alike(had):
            return stored["observation"], images
        size = Layout(without_calibration(had)).size
        return np.hstack([stored["observation"][:, :size], flat[:, size:]]), images

    def _was_filmed_alike(self, had: EnvSpec) -> bool:
        """Two cameras of one name and size may stand in different places."""
        stored = self.file.origin.plan.keywords.get("cameras") or {}
        given = self._keywords.get("cameras", stored) or {}
        is_among = all(
            stored.get(k) == json.loads(json.dumps(v, default=list)) for k, v in given.items()
        )
        return self.simulates or (
            is_among and calibration_keys(had) == calibration_keys(self.view.spec)
        )

    def _reweighted(self, stored: StoredEpisode, task: Any) -> np.ndarray:
        terms = stored.contents.details.reward_weights
        for name, weight in self._weights.items():
            if name not in terms:
                raise ConfigError(unknown("reward term", name, terms))
            if type(weight) is bool or not (
                isinstance(weight, int | float) and math.isfinite(weight)
            ):
                raise ConfigError(f"The weight of {name!r} must be a number, not {weight!r:.80}.")
        if not (paid := paid_by_term(stored, task, self._weights)):
            raise CapabilityError("This recording doesn't have its reward's terms.")
        return functools.reduce(np.add, paid.values())

    def _privileged_state(self, stored: StoredEpisode) -> dict[str, np.ndarray]:
        if not (columns := stored.columns_under(PRIVILEGED)):
            raise CapabilityError(f"{stored.contents.spec.name} has no privileged state.")
        return columns
