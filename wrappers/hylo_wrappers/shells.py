"""The two shells that apply a wrapper's logic: one to an Env, one to a VectorEnv."""

import copy
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from hylo_core.protocol.batches import any_true, row_of
from hylo_wrappers.description import layers, needs_dict_infos
from hylo_wrappers.trees import as_batch_of_one, put, scatter, take
from hylo_wrappers.vector_info import add_rows

_ONLY_SLOT, _NO_SLOT = np.ones(1, bool), np.zeros(1, bool)


@dataclass(slots=True)
class Step:
    """One step of every slot, as `(n, …)` arrays. A slot that ended shows its final instant."""

    observation: Any
    action: Any
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    info: dict[str, Any]


class EnvShell(gym.Wrapper[Any, Any, Any, Any]):
    """`self` is also the `Wrapper` whose methods these call."""

    def attach(self: Any, env: gym.Env[Any, Any]) -> None:
        gym.Wrapper.__init__(self, env)
        self.batch_shape = ()
        self._autoresets = any(isinstance(layer, gym.wrappers.Autoreset) for layer in layers(env))
        self._due = False  # whether the next step is an autoreset

    def set_spaces(self, observations: gym.Space[Any], actions: gym.Space[Any]) -> None:
        self.observation_space, self.action_space = observations, actions

    def reset(
        self: Any, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._due = False
        self.restart(_ONLY_SLOT)
        self.remember(observation, _ONLY_SLOT, _ONLY_SLOT)
        return self.transform_observation(observation, info), info

    def step(self: Any, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        result = self.env.step(self.transform_action(action))
        observation, reward, terminated, truncated, info = result
        self.remember(observation, _ONLY_SLOT, _ONLY_SLOT if self._due else _NO_SLOT)
        observation = self.transform_observation(observation, info)
        is_restart, self._due = self._due, self._autoresets and (terminated or truncated)
        if is_restart:
            self.restart(_ONLY_SLOT)
        elif self.reads_steps:
            fields = observation, action, reward, terminated, truncated, info
            rewards, summary = self.transform_step(Step(*map(as_batch_of_one, fields)))
            reward = float(rewards[0])
            if terminated or truncated:
                info.update(row_of(summary, 0))
        return observation, reward, terminated, truncated, info


class VectorShell(VectorWrapper):
    """`self` is also the `Wrapper` whose methods these call."""

    def attach(self: Any, env: VectorEnv[Any, Any, Any]) -> None:
        needs_dict_infos(env, type(self).__name__)
        VectorWrapper.__init__(self, env)
        self.batch_shape = (env.num_envs,)
        self._mode = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._due = np.zeros(env.num_envs, bool)  # the slots whose next step is an autoreset
        self._everyone = np.ones(env.num_envs, bool)

    def set_spaces(self, observations: gym.Space[Any], actions: gym.Space[Any]) -> None:
        self.single_observation_space, self.single_action_space = observations, actions
        self.observation_space = batch_space(observations, self.num_envs)
        self.action_space = batch_space(actions, self.num_envs)

    def reset(
        self: Any, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        mask = (options or {}).get("reset_mask")
        # A copy, because Gymnasium's own vector envs take the mask out.
        observations, info = self.env.reset(seed=seed, options=copy.copy(options))
        slots = np.ones(self.num_envs, bool) if mask is None else np.asarray(mask)
        self._due = self._due & ~slots
        self.restart(slots)
        self.remember(observations, slots, slots)
        return self.transform_observation(observations, info), info

    def step(self: Any, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        result = self.env.step(self.transform_action(actions))
        observations, rewards, terminated, truncated, info = result
        if not (self.changes_observations or self.reads_steps):
            return self.transform_observation(observations, info), *result[1:]
        if "final_obs" in info:
            arrived = self._transform_final(observations, info)
            self.remember(observations, info["_final_obs"], info["_final_obs"])
        else:
            arrived = None
            self.remember(observations, self._everyone, self._due)
        observations = self.transform_observation(observations, info)
        if self.reads_steps:
            seen, seen_info = (observations, info) if arrived is None else (arrived, _at_end(info))
            step = Step(seen, actions, rewards, terminated, truncated, seen_info)
            rewards = self._transform_step(step, info.get("final_info", info))
        return observations, rewards, terminated, truncated, info

    def _transform_final(self: Any, observations: Any, info: dict[str, Any]) -> Any:
        """Transform `final_obs`. Return every slot's observation from before any autoreset."""
        slots = info["_final_obs"].nonzero()[0]
        arrived = copy.deepcopy(observations)
        for slot in slots.tolist():
            put(arrived, slot, info["final_obs"][slot])
        if self.changes_observations:
            seen_info = _at_end(info)
            self.remember(arrived, self._everyone, self._due)
            arrived = self.transform_observation(arrived, seen_info)
            info["final_obs"] = scatter(take(arrived, slots), slots, self.num_envs)
            for taken_out in info["final_info"].keys() - seen_info.keys():
                del info["final_info"][taken_out]
        return arrived

    def _transform_step(self: Any, step: Step, final_info: dict[str, Any]) -> np.ndarray:
        rewards, summary = self.transform_step(step)
        ended = step.terminated | step.truncated
        if summary and any_true(ended):
            slots = ended.nonzero()[0]
            add_rows(final_info, slots, take(summary, slots), self.num_envs)
        restarted = ended if self._mode is AutoresetMode.SAME_STEP else self._due
        if any_true(restarted):
            self.restart(restarted)
        if self._mode is AutoresetMode.NEXT_STEP:
            rewards, self._due = np.where(self._due, 0.0, rewards), ended
        return rewards


def _at_end(info: dict[str, Any]) -> dict[str, Any]:
    """Return a same-step info as it would be without autoresets."""
    slots = info["_final_info"].nonzero()[0]
    merged = {key: value for key, value in info.items() if not key.lstrip("_").startswith("final_")}
    for key, final in info["final_info"].items():
        if key in merged and isinstance(final, np.ndarray):
            merged[key] = merged[key].copy()
            merged[key][slots] = final[slots]
        else:
            merged[key] = final
    return merged
