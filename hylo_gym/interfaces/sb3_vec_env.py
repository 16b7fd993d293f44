"""A Stable-Baselines3 `VecEnv` on top of a Gymnasium `VectorEnv`."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from stable_baselines3.common import vec_env as sb3
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from hylo_core import ConfigError
from hylo_core.batch.factories import Factory
from hylo_core.protocol.batches import any_true
from hylo_core.protocol.contracts import check_seed
from hylo_gym.interfaces.sb3_infos import slot_infos
from hylo_gym.registry.entries import gym_spec
from hylo_wrappers.description import layers, needs_dict_infos
from hylo_wrappers.trees import take

type Envs = VectorEnv[Any, Any, Any]
# Keywords of the functions that make_vec_env resembles: SB3's own, and gymnasium.make_vec.
_MISTAKEN_KEYWORDS = {
    "env_kwargs": "Pass the environment's keywords directly",
    "wrapper_class": "Pass wrappers=[...]",
    "num_envs": "Pass n_envs",
}
# Methods that change nothing, so that calling one for the whole batch answers for some slots too.
_QUESTIONS = ("render", "action_masks", "state", "compute_reward", "has_wrapper_attr")


class VecEnv(sb3.VecEnv):
    """Gives what `DummyVecEnv` over `Monitor`ed envs would, from `envs` in any autoreset mode."""

    def __init__(self, envs: Envs) -> None:
        if not isinstance(envs, VectorEnv):
            raise ConfigError(f"Expected a VectorEnv from gymnasium.make_vec, not {envs!r:.80}.")
        needs_dict_infos(envs, "VecEnv")
        self.vector_env = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = {k: v for k, v in envs.metadata.items() if k != "autoreset_mode"}
        self._resets_itself = envs.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)
        self._created = time.time()

    def reset(self) -> Any:
        seeds: Any = self._seeds
        options = self._reset_with()
        # Gymnasium's own vector envs would hand the whole list of options to each env.
        is_plain = isinstance(self.vector_env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        observations, info = self.vector_env.reset(
            seed=seeds, options=None if is_plain else options
        )
        self.reset_infos = slot_infos(info, slice(None), self.num_envs)
        for slot in range(self.num_envs) if is_plain and options else ():
            only = self._options[slot] | {"reset_mask": np.arange(self.num_envs) == slot}
            observations, info = self.vector_env.reset(seed=seeds, options=only)
            (self.reset_infos[slot],) = slot_infos(info, np.array([slot]), 1)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def _reset_with(self) -> dict[str, Any] | None:
        """Turn the options of each slot into one option with an entry for each slot."""
        keys = self._options[0].keys()
        if any(options.keys() != keys for options in self._options):
            raise ConfigError("Give every slot the same reset options.")
        return {key: [options[key] for options in self._options] for key in keys} or None

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        dones = terminated | truncated
        self._returns += rewards
        self._lengths += 1
        never_cut = {"TimeLimit.truncated": np.zeros(self.num_envs, bool)}
        infos = slot_infos(info | never_cut, slice(None), self.num_envs)
        if any_true(dones):
            slots = dones.nonzero()[0]
            if self._resets_itself:
                final_observations = info["final_obs"][slots]
                final_infos = slot_infos(info["final_info"], slots, len(slots))
                reset_infos = [infos[slot] for slot in slots]
            else:
                ended = take(observations, slots)
                final_observations = [take(ended, row) for row in range(len(slots))]
                final_infos = [infos[slot] for slot in slots]
                observations, info = self.vector_env.reset(options={"reset_mask": dones.copy()})
                reset_infos = slot_infos(info, slots, len(slots))
            for row, slot in enumerate(slots.tolist()):
                reset_infos[row].pop("TimeLimit.truncated", None)
                self.reset_infos[slot] = reset_infos[row]
                infos[slot] = final_infos[row] | {
                    "TimeLimit.truncated": not terminated[slot],
                    "terminal_observation": final_observations[row],
                    "episode": self._close_episode(slot),
                }
        return observations, rewards.astype(np.float32), dones, infos

    def _close_episode(self, slot: int) -> dict[str, float]:
        episode = {
            "r": round(self._returns.item(slot), 6),
            "l": self._lengths.item(slot),
            "t": round(time.time() - self._created, 6),
        }
        self._returns[slot] = self._lengths[slot] = 0
        return episode

    def close(self) -> None:
        self.vector_env.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.vector_env.render() or [None] * self.num_envs  # type: ignore[return-value]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        owner = self._owner(attr_name)
        if owner is None:
            values = self._per_slot_envs(attr_name).get_attr(attr_name)
            return [values[slot] for slot in self._get_indices(indices)]
        return [getattr(owner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        owner, base = self._owner(attr_name), self.vector_env.unwrapped
        slots = list(self._get_indices(indices))
        if not self.has_attr(attr_name):
            raise AttributeError(
                f"Nothing in {self.vector_env} has {attr_name!r}, or would read it."
            )
        if owner is None and isinstance(base, SyncVectorEnv):
            for slot in slots:
                base.envs[slot].set_wrapper_attr(attr_name, value)
        elif len(set(slots)) != self.num_envs:
            raise ConfigError(f"The slots of a batch share {attr_name!r}. Leave indices out.")
        elif owner is None and isinstance(base, AsyncVectorEnv):
            base.set_attr(attr_name, [value] * self.num_envs)
        else:
            setattr(owner, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of the vector env once. A call without arguments may answer by slot."""
        slots, base = list(self._get_indices(indices)), self.vector_env.unwrapped
        if method_name == "reset":
            return self._reset_slots(slots, *args, **kwargs)
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0] if args else kwargs["name"], slots)
        if method_name == "step":
            raise ConfigError("The slots of a batch step together. Call venv.step.")
        owner = self._owner(method_name)
        if owner is None and isinstance(base, SyncVectorEnv):
            return [base.envs[i].get_wrapper_attr(method_name)(*args, **kwargs) for i in slots]
        if owner is None:
            self._per_slot_envs(method_name)
        if method_name not in _QUESTIONS and len(set(slots)) != self.num_envs:
            raise ConfigError(
                f"{method_name} acts on every slot of a batch, and not only on {slots}. "
                "Leave indices out."
            )
        if owner is None:
            results = self._per_slot_envs(method_name).call(method_name, *args, **kwargs)
            return [results[slot] for slot in slots]
        result = getattr(owner, method_name)(*args, **kwargs)
        by_slot = not (args or kwargs) and np.shape(result)[:1] == (self.num_envs,)
        return [result[slot] if by_slot else result for slot in slots]

    def _reset_slots(
        self, slots: list[int], seed: int | None = None, options: dict[str, Any] | None = None
    ) -> list[Any]:
        """Return what each slot's own `reset` would. As there, all of them get the one seed."""
        mask = np.zeros(self.num_envs, bool)
        mask[slots] = True
        seeds: Any = [seed if is_reset else None for is_reset in mask]
        options = dict(options or {}) | ({} if mask.all() else {"reset_mask": mask.copy()})
        observations, info = self.vector_env.reset(seed=seeds, options=options or None)
        self._returns[mask] = self._lengths[mask] = 0
        infos = slot_infos(info, np.array(slots), len(slots))
        return [(take(observations, slot), each) for slot, each in zip(slots, infos, strict=True)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # This class writes the `episode` entries that SB3 asks about Monitor for.
        found = wrapper_class is Monitor or any(
            isinstance(layer, wrapper_class) for layer in layers(self.vector_env)
        )
        return [found for _ in self._get_indices(indices)]

    def _owner(self, name: str) -> Any:
        return next((layer for layer in layers(self.vector_env) if hasattr(layer, name)), None)

    def _per_slot_envs(self, name: str) -> Any:
        if not isinstance(self.vector_env.unwrapped, SyncVectorEnv | AsyncVectorEnv):
            raise AttributeError(f"Nothing in {self.vector_env} has {name!r}.")
        return self.vector_env.unwrapped


def make_vec_env(
    name: Factory,
    n_envs: int = 1,
    *,
    seed: int | None = None,
    wrappers: Iterable[Callable[[Any], Envs]] = (),
    **keywords: Any,
) -> VecEnv:
    """Return `n_envs` slots of an id as one VecEnv. `wrappers` go on first, innermost first."""
    for theirs, advice in _MISTAKEN_KEYWORDS.items():
        if theirs in keywords:
            raise ConfigError(f"hylo_gym.sb3.make_vec_env doesn't take {theirs}. {advice}.")
    if not isinstance(wrappers, Iterable):
        raise ConfigError(f"wrappers must be a list, not {wrappers!r:.80}.")
    seed = None if seed is None else check_seed(seed)
    mode = gym.VectorizeMode(keywords.get("vectorization_mode") or "vector_entry_point")
    if mode is gym.VectorizeMode.VECTOR_ENTRY_POINT:
        keywords.setdefault("autoreset_mode", AutoresetMode.SAME_STEP)
    envs = gym.make_vec(gym_spec(name), n_envs, **keywords)
    for wrapper in wrappers:
        try:
            envs = wrapper(envs)
        except ValueError as error:
            if "autoreset_mode" not in str(error):
                raise
            envs.close()
            raise ConfigError(
                f"{getattr(wrapper, '__name__', wrapper)} refuses this autoreset mode ({error}). "
                'Pass autoreset_mode="NextStep" to make_vec_env: its episodes are the same.'
            ) from error
    venv = VecEnv(envs)
    if seed is not None:
        venv.seed(seed)
        venv.action_space.seed(seed)
    return venv
