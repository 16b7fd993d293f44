"""What scalar and vector handles share. A scalar handle is a batch of one."""

import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from hylo_core import EpisodeError
from hylo_gym.interfaces.policy import Policy
from hylo_gym.interfaces.relayrl.actions import Bytes, FlatActions
from hylo_gym.interfaces.relayrl.flat import FlatSpace, Space, row_bytes
from hylo_gym.interfaces.relayrl.masks import mask_method, mask_rows, masks_in
from hylo_gym.interfaces.relayrl.results import Episode, EpisodeReturn, Info, Kind, Reset, Step
from hylo_gym.interfaces.relayrl.reward_log import RewardLog


class Handle(ABC):
    """Each public method holds the handle's lock throughout, so threads may share it."""

    kind: ClassVar[Kind]

    def __init__(
        self, env: Any, count: int, observations: Space, actions: Space, score: EpisodeReturn
    ) -> None:
        self._env, self._score = env, score
        self._observations, self._actions = FlatSpace(observations), FlatActions(actions)
        self.uuids = tuple(uuid.uuid4() for _ in range(count))
        self.observation_dtype, self.action_dtype = self._observations.dtype, self._actions.dtype
        self.observation_dim, self.action_dim = self._observations.size, self._actions.dim
        self.action_is_discrete, self.action_nbytes = (
            self._actions.is_discrete,
            self._actions.nbytes,
        )
        self._lock = threading.RLock()  # re-entrant, so that a policy may ask for the mask
        self._mask_method = mask_method(env)
        self._rewards = RewardLog(count)
        self._running = np.zeros(count, bool)
        self._rows: np.ndarray | None = None  # what each env shows now
        self._masks: np.ndarray | None = None
        self._infos: list[Info] = [{}] * count

    def build_observation(self) -> np.ndarray:
        """Return the flat observation: `(observation_dim,)`, or a row for each of `uuids`."""
        with self._lock:
            return self._shaped(self._current_rows())

    def build_mask(self) -> np.ndarray | None:
        """Return True for each action that is allowed now, or None if the env has no masks."""
        with self._lock:
            self._current_rows()
            return None if self._masks is None else self._shaped(self._masks)

    def flat_observation_bytes(self) -> bytes:
        return self.build_observation().tobytes()

    def flat_mask_bytes(self) -> bytes | None:
        mask = self.build_mask()
        return None if mask is None else mask.tobytes()

    def close(self) -> None:
        with self._lock:
            self._env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def _step(self, actions: Sequence[Bytes]) -> list[Step]:
        """Step every env, with actions in the order of `uuids`."""

    def _restart(self) -> None:  # noqa: B027 - a lone env never waits
        """Keep the envs that have ended fit to step, while others finish their episodes."""

    def _shaped(self, rows: np.ndarray) -> np.ndarray:
        return (rows[0] if self.kind is Kind.SCALAR else rows).copy()

    def _current_rows(self) -> np.ndarray:
        if self._rows is None:
            raise EpisodeError("Nothing has been observed yet. Call reset() first.")
        return self._rows

    def _require_running(self) -> None:
        if not self._running.all():
            raise EpisodeError(
                f"The env {self.uuids[self._running.argmin()]} has no running episode. "
                "Reset it first. No env has moved."
            )

    def _see(self, observations: Any, infos: list[Info]) -> None:
        self._rows, self._infos = self._observations.flatten(observations, len(infos)), infos
        self._masks = mask_rows(self._mask_method()) if self._mask_method else masks_in(infos)

    def _bytes_of(self, slots: np.ndarray | slice) -> tuple[list[bytes], list[bytes | None]]:
        """Return what `slots` show now: their observations and their masks."""
        observations = row_bytes(self._current_rows()[slots])
        if self._masks is None:
            return observations, [None] * len(observations)
        return observations, [*row_bytes(self._masks[slots])]

    def _begin(self, slots: np.ndarray) -> list[Reset]:
        self._running[slots] = True
        self._rewards.clear(slots)
        infos = [dict(self._infos[slot]) for slot in slots.tolist()]
        return list(map(Reset, *self._bytes_of(slots), infos, strict=True))

    def _account(
        self, steps: list[Step], rewards: np.ndarray, ended: np.ndarray, restarted: bool = False
    ) -> list[Step]:
        """Log a step's rewards, and give the steps that ended an episode its return."""
        self._rewards.add(rewards, self._running)
        self._running[:] = ~ended | restarted
        # All are taken first, so that a return function that raises leaves the log in order.
        episodes = {slot: self._rewards.take(slot) for slot in ended.nonzero()[0].tolist()}
        for slot, earned in episodes.items():
            score = float(self._score(Episode(earned, steps[slot])))
            steps[slot] = steps[slot]._replace(episode_return=score)
        return steps

    def _play(self, policy: Policy) -> list[float]:
        """Return the return of the episode that each env has just begun."""
        count, returns = len(self.uuids), dict[int, float]()
        starts, instructions = np.ones(count, bool), list[str | None]([None] * count)
        while True:
            for slot in starts.nonzero()[0].tolist():  # whose info is that of a reset
                instructions[slot] = self._infos[slot].get("instruction")
            observations = self._observations.unflatten(self._current_rows())
            actions = policy(observations, starts, list(instructions))
            steps = self._step(row_bytes(self._actions.rows_from_policy(actions, self.uuids)))
            for slot, step in enumerate(steps):
                if step.episode_return is not None:
                    returns.setdefault(slot, step.episode_return)
            if len(returns) == count:
                return [returns[slot] for slot in range(count)]
            self._restart()
            starts = self._running & (self._rewards.lengths == 0)
