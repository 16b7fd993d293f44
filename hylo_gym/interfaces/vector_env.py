"""The `gymnasium.vector.VectorEnv`: one native batch, in any of the three autoreset modes."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from hylo_core import ConfigError, TaskArray, TaskError, TaskInstance
from hylo_core.protocol.batches import all_true, any_true
from hylo_core.protocol.contracts import check_seed
from hylo_gym.config import EnvConfig
from hylo_gym.interfaces.driver import Driver, check_options, read_task, reset_info, step_info
from hylo_gym.interfaces.env import ResetNeededError
from hylo_gym.interfaces.live_settings import LiveSettings
from hylo_gym.interfaces.rendering import Rendering
from hylo_gym.interfaces.time_limit import users_limit
from hylo_gym.registry.entries import from_gym_spec
from hylo_wrappers.trees import put, scatter, take
from hylo_wrappers.vector_info import with_masks, with_rows

type Seeds = int | Sequence[int | None] | None


class VectorEnv(LiveSettings, gym.vector.VectorEnv[Any, Any, np.ndarray]):
    """`num_envs` slots, with the results that `SyncVectorEnv` would give for as many Envs."""

    def __init__(self, num_envs: int, env_config: EnvConfig | None = None, **keywords: Any) -> None:
        """Our own callers pass an `env_config`. `gymnasium.make_vec` passes keywords."""
        limit = users_limit(keywords.pop("max_episode_steps", None))
        config = env_config or from_gym_spec(**keywords | limit)
        self.autoreset_mode = AutoresetMode(config.autoreset_mode or AutoresetMode.NEXT_STEP)
        self.hooks = self._driver = Driver(config, num_envs)
        self.native = self._driver.batch
        self.description = self._driver.description
        if (
            self.description.details.picks_episodes
            and self.autoreset_mode is AutoresetMode.SAME_STEP
        ):
            self.native.close()
            raise ConfigError(
                "This env runs out of episodes, and a same-step autoreset would then lose the "
                "last one's ending. Use another autoreset_mode."
            )
        self.num_envs = self.native.batch_size
        self.single_observation_space = self.description.observation_space
        self.single_action_space = self.description.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._rendering = Rendering(self.native, config.render_mode)
        self.metadata = {**self._rendering.metadata(), "autoreset_mode": self.autoreset_mode}
        self.render_mode = config.render_mode

    @property
    def tasks(self) -> TaskArray:
        """The TaskInstance that each slot is running, or ran last."""
        return self.native.tasks

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset every slot, or those of `options["reset_mask"]`.

        Slot i gets the seed `seed + i`, or `seed[i]`. `options["task"]` holds a TaskInstance for
        each slot, or one for all.
        """
        chosen = check_options(options, "task", "reset_mask")
        slots = self._slots_of(chosen.get("reset_mask"))
        seeds, tasks = (
            self._seeds_of(seed, slots),
            self._tasks_of(read_task(chosen.get("task")), slots),
        )
        observation = self._driver.reset(slots, seeds, tasks)
        if seeds and seeds[0] is not None:
            super().reset(seed=seeds[0])
        info = with_rows({}, slots, reset_info(observation), self.num_envs)
        if len(slots) < self.num_envs and observation.images:
            observation = self.native.observe()
        elif len(slots) < self.num_envs:
            observation.state = self.native.last_state()
        if self.render_mode == "human":
            self._rendering.show()
        return self._driver.format(observation), info

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        running, mode = self.native.running, self.autoreset_mode
        waiting = None if all_true(running) else (~running).nonzero()[0]
        if waiting is not None and mode is not AutoresetMode.NEXT_STEP:
            raise ResetNeededError(
                f"Slot {waiting[0]} has no running episode. Reset it first, alone with "
                'reset(options={"reset_mask": mask}).'
            )
        result = self._driver.step(actions)
        observations, columns = self._driver.format(result.observation), step_info(result)
        info = with_masks(columns, self.num_envs)
        if waiting is not None:
            result.terminated[waiting] = result.truncated[waiting] = False
            self._autoreset(waiting, observations, info)
        elif mode is AutoresetMode.SAME_STEP and any_true(ended := ~running):
            slots = ended.nonzero()[0]
            final = {
                "final_obs": scatter(take(observations, slots), slots, self.num_envs),
                "_final_obs": ended,
                "final_info": with_rows({}, slots, take(columns, slots), self.num_envs),
                "_final_info": ended.copy(),
            }
            self._autoreset(slots, observations, info)
            info.update(final)
        if self.render_mode == "human":
            self._rendering.show()
        return observations, result.reward, result.terminated, result.truncated, info

    def _autoreset(self, slots: np.ndarray, observations: Any, info: dict[str, Any]) -> None:
        fresh = self._driver.reset(slots)
        put(observations, slots, self._driver.format(fresh))
        with_rows(info, slots, reset_info(fresh), self.num_envs)

    def render(self) -> tuple[Any, ...]:
        """Return a frame for each slot if `render_mode` is "rgb_array"."""
        return self._rendering.frames()

    def close_extras(self, **kwargs: Any) -> None:
        self._rendering.close()
        self.native.close()

    def _slots_of(self, reset_mask: Any) -> np.ndarray:
        if reset_mask is None:
            return np.arange(self.num_envs)
        mask = np.asarray(reset_mask)
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise ConfigError(
                f"reset_mask must be {self.num_envs} booleans, at least one of them True, "
                f"not {reset_mask!r:.80}."
            )
        return np.flatnonzero(mask)

    def _seeds_of(self, seed: Seeds, slots: np.ndarray) -> list[int | None] | None:
        if seed is None:
            return None
        if not isinstance(seed, list | tuple | range | np.ndarray):
            first = check_seed(seed)
            return [(first + slot) % 2**64 for slot in slots.tolist()]
        if len(seed) != self.num_envs:
            raise ConfigError(f"Got {len(seed)} seeds for {self.num_envs} slots.")
        return [None if seed[slot] is None else check_seed(seed[slot]) for slot in slots.tolist()]

    def _tasks_of(self, tasks: Any, slots: np.ndarray) -> Sequence[TaskInstance] | None:
        if tasks is None:
            return None
        if not isinstance(tasks, Sequence):
            return [tasks] * len(slots)
        if len(tasks) != self.num_envs:
            raise TaskError(f"Got {len(tasks)} tasks for {self.num_envs} slots. Give one for each.")
        return tasks[slots] if isinstance(tasks, TaskArray) else [tasks[i] for i in slots.tolist()]
