"""The handle of one `gymnasium.Env`."""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from hylo_core import CapabilityError
from hylo_gym.interfaces.policy import Policy
from hylo_gym.interfaces.relayrl.actions import Bytes
from hylo_gym.interfaces.relayrl.base import Handle
from hylo_gym.interfaces.relayrl.results import EpisodeReturn, Info, Kind, Reset, Step


class ScalarHandle(Handle):
    """The handle of one `gymnasium.Env`."""

    kind = Kind.SCALAR

    def __init__(self, env: gym.Env[Any, Any], episode_return: EpisodeReturn) -> None:
        super().__init__(env, 1, env.observation_space, env.action_space, episode_return)
        (self.uuid,) = self.uuids

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> Reset:
        with self._lock:
            observation, info = self._env.reset(seed=seed, options=options)
            self._see(observation, [info])
            return self._begin(np.arange(1))[0]

    def step_bytes(self, action: Bytes) -> Step:
        with self._lock:
            return self._step([action])[0]

    def run_environment(self, policy: Policy, *, seed: int | None = None) -> float:
        """Reset, let `policy` play an episode as a batch of one, and return its return."""
        with self._lock:
            self.reset(seed=seed)
            return self._play(policy)[0]

    def clone(self) -> ScalarHandle:
        """Return an independent copy, with a UUID of its own, that goes on from this instant."""
        with self._lock:
            try:
                env = copy.deepcopy(self._env)
            except TypeError as error:
                raise CapabilityError(
                    f"{self._env} can't be copied ({error}). Make another env, and a handle for it."
                ) from error
            twin = ScalarHandle(env, self._score)
            # An EzPickle env is rebuilt from its arguments, so its copy has no episode.
            if not isinstance(env.unwrapped, gym.utils.EzPickle):
                for name in ("_rows", "_masks", "_running", "_rewards"):
                    setattr(twin, name, copy.deepcopy(getattr(self, name)))
            return twin

    def _step(self, actions: Sequence[Bytes]) -> list[Step]:
        action = self._actions.unflatten(self._actions.read(actions, self.uuids)[0])
        self._require_running()
        observation, reward, done, truncated, info = self._env.step(action)
        self._see(observation, [info])
        (seen,), (mask,) = self._bytes_of(slice(None))
        step = Step(seen, mask, float(reward), bool(done), bool(truncated), dict(info))
        return self._account(
            [step], np.array([step.reward]), np.array([step.done or step.truncated])
        )
