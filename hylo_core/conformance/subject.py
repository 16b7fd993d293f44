"""The environment under test: how to build it, and the sample episodes that the rules share."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np

from hylo_core.batch.episodes import Episodes
from hylo_core.batch.factories import Factory, check_keywords, load
from hylo_core.batch.signatures import signature_of
from hylo_core.batch.simulator import Simulator
from hylo_core.conformance.blame import find_impurity
from hylo_core.conformance.frames import Frame, difference
from hylo_core.conformance.player import Player
from hylo_core.conformance.report import NotTestableError
from hylo_core.protocol.contracts import TaskInstance, TaskSpec
from hylo_core.protocol.errors import ConfigError
from hylo_core.protocol.interfaces import BatchedEnvironment, Environment

SAMPLE_STEPS = 20
MIN_SAMPLES = 3
WHOLE_STEPS = 1000  # at most


@dataclass(frozen=True)
class Help:
    """What only the environment's author knows. `check` describes each field."""

    policy: Callable[..., Any] | Mapping[str, Callable[..., Any]] | None
    diverge: Callable[[Any], Any] | None
    effects: Mapping[str, tuple[str, int]]


@dataclass(frozen=True)
class Sample:
    """An episode's first steps. `frames[0]` is the reset, and `actions[i]` led to frame i + 1."""

    task: TaskInstance
    actions: np.ndarray
    frames: list[Frame]


class Subject:
    """Holds at most one environment open, because some simulators allow no more."""

    def __init__(
        self, factory: Factory, tasks: Sequence[TaskSpec], keywords: Mapping[str, Any], help_: Help
    ) -> None:
        self.factory = loaded = load(factory)
        self._make = getattr(loaded, "make_simulator", loaded)
        check_keywords(self._make, keywords)
        self._keywords, self.tasks, self.help = keywords, tasks, help_
        self.takes_batch_size = "batch_size" in signature_of(self._make).parameters
        self._open: Player | None = None
        self.close_error: Exception | None = None
        player = self.build()
        self.spec = player.spec
        try:
            self.details = player.details()
        except BaseException:
            self.close()
            raise

    def build(self, batch_size: int = 1) -> Player:
        """Close the open environment, and make a new one."""
        self.close()
        size = {"batch_size": batch_size} if self.takes_batch_size else {}
        env = self._make(**{**self._keywords, **size})
        if not isinstance(env, (Simulator, Environment, BatchedEnvironment)):
            raise ConfigError(
                f"The factory returned {env!r:.80}, which is no Environment: that needs the "
                "methods spec, reset, step and close."
            )
        try:
            # A Simulator leaves the episode rules to `Episodes`. Anything else answers for itself.
            self._open = Player(Episodes(env) if isinstance(env, Simulator) else env)
        except BaseException:
            env.close()
            raise
        return self._open

    def close(self) -> None:
        """Close the open environment. An error is kept, so that only the rule `close` fails."""
        player, self._open = self._open, None
        if player:
            try:
                player.env.close()
            except Exception as error:
                self.close_error = error

    @property
    def player(self) -> Player:
        """The open environment, or a new one. Rules that reset or step get theirs from here."""
        self.require_simulated()
        return self._open or self.build()

    def require_simulated(self) -> None:
        if self.spec.capabilities.real_robot:
            raise NotTestableError("It is a real robot, which the kit never resets or steps.")

    def require(self, capability: str) -> None:
        if not getattr(self.spec.capabilities, capability):
            raise NotTestableError(f"It declares {capability}=False.")

    def require_own_clock(self) -> None:
        if self.spec.capabilities.self_paced:
            raise NotTestableError("It is self_paced, so no two runs need agree.")

    def instance(self, number: int, max_steps: int | None = None) -> TaskInstance:
        """Return the episode with this seed. Consecutive numbers take the tasks in turn."""
        spec = self.tasks[number % len(self.tasks)]
        if max_steps:
            spec = spec.model_copy(update={"max_steps": min(max_steps, spec.max_steps)})
        return TaskInstance(spec=spec, seed=number, episode_index=number)

    @functools.cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat range that actions are drawn from. An open side is cut to a width of 2."""
        low, high = np.array(self.spec.action.low), np.array(self.spec.action.high)
        largest = np.finfo(np.float32).max
        low = np.where(low > -largest, low, np.where(high < largest, high - 2, -1.0))
        return low, np.where(high < largest, high, low + 2)

    def actions(self, task: TaskInstance, most: int = SAMPLE_STEPS) -> np.ndarray:
        """Return random actions for the first steps of `task`, always the same ones."""
        steps, space = min(most, task.spec.max_steps), self.spec.action
        drawn = np.random.default_rng(task.seed).uniform(*self.bounds, (steps, len(space.low)))
        return drawn.reshape(steps, *space.shape).astype(space.dtype)

    def sample(self, task: TaskInstance) -> Sample:
        actions = self.actions(task)
        return Sample(task, actions, self.player.play(task, actions))

    @functools.cached_property
    def samples(self) -> list[Sample]:
        """A short episode of every task."""
        return [self.sample(self.instance(n)) for n in range(max(MIN_SAMPLES, len(self.tasks)))]

    @functools.cached_property
    def whole_episodes(self) -> list[Sample]:
        """The first task to its end and, if random actions end it early, with the mildest too."""
        task, played = self.instance(0), []
        wild = self.actions(task, WHOLE_STEPS)
        mild = np.zeros_like(wild) + np.mean(self.bounds, axis=0).reshape(wild.shape[1:])
        for actions in (wild, mild.astype(wild.dtype)):
            played.append(Sample(task, actions, self.player.play(task, actions)))
            if len(played[-1].frames) > len(actions):
                break
        return played

    def impurity(self, fix: str, sample: Sample | None = None) -> str:
        """Return the line that makes two runs of `sample` differ, or else the usual `fix`."""
        chosen, player = sample or self.samples[0], self.player
        return find_impurity(lambda: player.play(chosen.task, chosen.actions)) or fix

    def replay(self, sample: Sample) -> str:
        """Play `sample` again, and return how the two runs differ."""
        return difference(sample.frames, self.player.play(sample.task, sample.actions))

    @functools.cached_property
    def is_repeatable(self) -> bool:
        """Whether two runs agree. If not, a difference can't be blamed on anything else."""
        declared = self.spec.capabilities
        return declared.seedable and not declared.self_paced and not self.replay(self.samples[0])

    def require_repeatable(self) -> None:
        self.require("seedable")
        self.require_own_clock()
        if not self.is_repeatable:
            raise NotTestableError("Two runs of one episode differ. Fix used_against_new first.")

    def disturbance(self, call: Callable[[Player], object]) -> str:
        """Return how an episode changes when `call` is made twice in it, or "" if it doesn't."""
        if not self.is_repeatable:
            return ""
        sample, player = self.samples[0], self.player
        frames = [player.reset(sample.task)]
        for actions in (sample.actions[:1], sample.actions[1:]):
            call(player)
            frames = player.resume(frames, actions)
        return difference(sample.frames, frames)


def where(task: TaskInstance, step: int | None = None) -> str:
    """Name an episode, or one of its steps, so that a user can play it again."""
    episode = f"{task.spec.id!r} with seed {task.seed}"
    return episode if step is None else f"step {step} of {episode}"
