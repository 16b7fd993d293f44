"""The handle of a `gymnasium.vector.VectorEnv`, whose envs are known by UUID."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import UUID

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from hylo_core import ActionError, CapabilityError, ConfigError
from hylo_gym.interfaces.policy import Policy
from hylo_gym.interfaces.relayrl.actions import Bytes
from hylo_gym.interfaces.relayrl.base import Handle
from hylo_gym.interfaces.relayrl.infos import split_info
from hylo_gym.interfaces.relayrl.masks import masks_in
from hylo_gym.interfaces.relayrl.results import EpisodeReturn, Info, Kind, Reset, Step
from hylo_gym.interfaces.vector_env import VectorEnv
from hylo_wrappers.description import needs_dict_infos


class VectorHandle(Handle):
    """The handle of a `VectorEnv`."""

    kind = Kind.VECTOR

    def __init__(
        self, env: gym.vector.VectorEnv[Any, Any, Any], episode_return: EpisodeReturn
    ) -> None:
        needs_dict_infos(env, "A handle")
        spaces = env.single_observation_space, env.single_action_space
        super().__init__(env, env.num_envs, *spaces, episode_return)
        self._slots = {uuid: slot for slot, uuid in enumerate(self.uuids)}
        # The attribute first: Gymnasium's vector envs of one id can share their `metadata`.
        declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))
        self._restarted = np.zeros(env.num_envs, bool)  # by a same-step autoreset, just now

    def reset(
        self,
        uuids: Iterable[UUID] | None = None,
        *,
        seed: int | None = None,
        options: Info | None = None,
    ) -> dict[UUID, Reset]:
        """Begin an episode in `uuids` (default: all). `self.uuids[i]` gets the seed `seed + i`."""
        with self._lock:
            if "reset_mask" in (options or ()):
                raise ConfigError("Name the envs to reset by UUID, not with a reset_mask.")
            if not (uuids is None or isinstance(uuids, Iterable)):
                raise ConfigError(
                    f"Expected a list of UUIDs, not {uuids!r:.80}. Pass a seed as seed=."
                )
            named = self.uuids if uuids is None else list(uuids)
            slots = np.array(self._slots_of(named), np.intp)
            if not named:
                return {}
            chosen = np.zeros(len(self.uuids), bool)
            chosen[slots] = True
            if seed is None and not options:
                chosen &= ~self._restarted  # a second reset would skip the episode they began
            if chosen.any():
                self._reset_envs(chosen, seed, options)
            self._restarted[slots] = False
            return dict(zip(named, self._begin(slots), strict=True))

    def step_bytes(
        self, actions: Mapping[UUID, Bytes] | Iterable[tuple[UUID, Bytes]]
    ) -> dict[UUID, Step]:
        """Step every env. `actions` holds one for each UUID, in any order."""
        pairs = list(actions.items() if isinstance(actions, Mapping) else actions)
        try:
            named = [uuid for uuid, _ in pairs]
        except TypeError, ValueError:
            raise ActionError(
                f"Expected a dict or pairs of UUID and bytes, not {actions!r:.80}. "
                "No env has moved."
            ) from None
        slots = self._slots_of(named)
        if len(slots) < len(self.uuids):
            missing = min(set(range(len(self.uuids))).difference(slots))
            raise ActionError(
                f"Got actions for {len(slots)} of {len(self.uuids)} envs, and none for "
                f"{self.uuids[missing]}. A vector env steps them all at once: give each an action, "
                "or use scalar handles to step them apart. No env has moved."
            )
        ordered = [pairs[index][1] for index in np.argsort(slots).tolist()]
        with self._lock:
            return dict(zip(self.uuids, self._step(ordered), strict=True))

    def run_environment(self, policy: Policy, *, seed: int | None = None) -> dict[UUID, float]:
        """Reset, let `policy` play until every env has ended once, and return those returns."""
        with self._lock:
            self.reset(seed=seed)
            return dict(zip(self.uuids, self._play(policy), strict=True))

    def _slots_of(self, uuids: Sequence[UUID]) -> list[int]:
        try:
            slots = [self._slots[uuid] for uuid in uuids]
        except KeyError as error:
            as_text = ", not their strings" if isinstance(error.args[0], str) else ""
            raise ConfigError(
                f"Unknown UUID {error}. Use those of handle.uuids{as_text}. No env has changed."
            ) from None
        if len(set(slots)) < len(slots):
            twice = self.uuids[np.bincount(slots).argmax()]
            raise ConfigError(f"{twice} is named twice. Name each env once. No env has changed.")
        return slots

    def _reset_envs(self, chosen: np.ndarray, seed: int | None, options: Info | None) -> None:
        if not chosen.all():
            self._current_rows()  # the first reset has to be of every env
            # Any other vector env may ignore the mask, and reset the envs that weren't named.
            if not isinstance(self._env.unwrapped, VectorEnv | SyncVectorEnv | AsyncVectorEnv):
                raise CapabilityError(
                    f"{type(self._env.unwrapped).__name__} isn't known to reset some envs alone. "
                    'Reset them all, or make it with vectorization_mode="sync".'
                )
            options = {**(options or {}), "reset_mask": chosen.copy()}
        observations, info = self._env.reset(seed=seed, options=options)
        fresh = split_info(info, len(chosen))
        rows = zip(chosen.tolist(), fresh, self._infos, strict=True)
        self._see(observations, [new if was_reset else old for was_reset, new, old in rows])

    def _restart(self) -> None:
        if self._mode is AutoresetMode.DISABLED:
            self.reset(self.uuids[slot] for slot in np.flatnonzero(~self._running))

    def _step(self, actions: Sequence[Bytes]) -> list[Step]:
        batch = self._actions.unflatten(self._actions.read(actions, self.uuids))
        if self._mode is not AutoresetMode.NEXT_STEP or self._rows is None:
            self._require_running()
        observations, rewards, done, truncated, info = self._env.step(batch)
        rewards = np.asarray(rewards, float)
        done, truncated = np.asarray(done, bool), np.asarray(truncated, bool)
        self._see(observations, split_info(info, len(self.uuids)))
        columns = rewards.tolist(), done.tolist(), truncated.tolist(), map(dict, self._infos)
        steps = list(map(Step, *self._bytes_of(slice(None)), *columns, strict=True))
        ended, restarts = done | truncated, self._mode is AutoresetMode.SAME_STEP
        self._restarted = ended & restarts
        for slot in self._restarted.nonzero()[0].tolist():
            steps[slot] = self._last_step(steps[slot], self._infos[slot])
        return self._account(steps, rewards, ended, restarts)

    def _last_step(self, step: Step, info: Info) -> Step:
        """Take the ended episode out of a same-step `info`, which then describes the new one."""
        observation, final = info.pop("final_obs"), info.pop("final_info", {})
        if "episode" in info:  # where a vector RecordEpisodeStatistics puts it
            final["episode"] = info.pop("episode")
        mask = masks_in([final])
        return step._replace(
            observation=self._observations.flatten(observation, 1).tobytes(),
            mask=None if mask is None else mask.tobytes(),
            info=final,
        )
