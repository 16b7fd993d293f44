"""The `gymnasium.Env`: a batch of one."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec as GymSpec

from hylo_core import EpisodeError, SingleEnvironment, TaskInstance
from hylo_core.batch.checks import as_numbers
from hylo_core.batch.single import NO_EPISODE
from hylo_core.protocol.batches import row_of
from hylo_core.protocol.contracts import check_seed
from hylo_gym.interfaces.driver import Driver, check_options, read_task, reset_info
from hylo_gym.interfaces.live_settings import LiveSettings
from hylo_gym.interfaces.rendering import RENDER_MODES, Rendering
from hylo_gym.interfaces.time_limit import take_limit_from_make
from hylo_gym.registry.entries import UsualHorizon, from_gym_spec
from hylo_wrappers.trees import take

_ONLY_SLOT = np.zeros(1, np.intp)


class ResetNeededError(EpisodeError, gym.error.ResetNeeded):
    """Raised by a step without a running episode. Handlers for either library catch it."""


class Env(LiveSettings, gym.Env[Any, Any]):
    """Any hylo-gym environment. `gymnasium.make` builds it; docs/keywords.md has the keywords."""

    # `gymnasium.make` reads the class's modes. Each instance declares those that it really has.
    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES)}

    def __init__(self, **keywords: Any) -> None:
        config = from_gym_spec(**keywords | take_limit_from_make())
        config.refuse("A single env never resets itself", "autoreset_mode")
        self.hooks = self._driver = Driver(config, 1)
        self._is_limited = config.max_episode_steps is not None
        self._spec: GymSpec | None = None
        self.native = SingleEnvironment(self._driver.batch)
        self.description = self._driver.description
        self.observation_space = self.description.observation_space
        self.action_space = self.description.action_space
        self._rendering = Rendering(self._driver.batch, config.render_mode)
        self.metadata = self._rendering.metadata()
        self.render_mode = config.render_mode

    # The name by which libraries ask Gymnasium's TimeLimit for the horizon.
    _max_episode_steps = LiveSettings.max_episode_steps

    @property
    def spec(self) -> GymSpec | None:
        """What `gymnasium.make` made this from, with the horizon that a TimeLimit would add."""
        return self._spec

    @spec.setter
    def spec(self, spec: GymSpec | None) -> None:
        steps = self.max_episode_steps
        steps = steps if self._is_limited else UsualHorizon(steps)
        self._spec = spec and copy.replace(spec, max_episode_steps=steps)

    @property
    def task(self) -> TaskInstance:
        """The episode that is running, or ran last."""
        return self._driver.batch.tasks[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start the next episode, or the TaskInstance in `options["task"]`."""
        seed = None if seed is None else check_seed(seed)
        task = read_task(check_options(options, "task").get("task"))
        observation = self._driver.reset(_ONLY_SLOT, [seed], None if task is None else [task])
        super().reset(seed=seed)
        if self.render_mode == "human":
            self._rendering.show()
        return take(self._driver.format(observation), 0), row_of(reset_info(observation), 0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        driver = self._driver
        if not driver.batch.running[0]:
            raise ResetNeededError(NO_EPISODE)
        result = driver.step(as_numbers(action)[None])
        if self.render_mode == "human":
            self._rendering.show()
        info = row_of(result.info, 0)
        info["success"] = info["is_success"] = result.success.item()
        return (
            take(driver.format(result.observation), 0),
            result.reward.item(),
            result.terminated.item(),
            result.truncated.item(),
            info,
        )

    def render(self) -> Any:
        """Return the default camera's frame if `render_mode` is "rgb_array"."""
        return self._rendering.frames()[0]

    def close(self) -> None:
        self._rendering.close()
        self.native.close()
