"""Who tells a DAgger student what to do: the task's expert, or any other policy."""

import contextlib
import copy
from typing import Any, Protocol

import numpy as np

from hylo_core import ConfigError, Episodes
from hylo_gym.config import EnvConfig
from hylo_gym.interfaces.sb3_vec_env import VecEnv
from hylo_gym.learning.models import make_training_env
from hylo_gym.learning.recipes import DaggerRecipe
from hylo_gym.policies.choosing import choose_policy
from hylo_gym.policies.experts import expert_for


class Teacher(Protocol):
    def begin(self) -> None:
        """The student's env has been reset."""

    def advise(self, starts: np.ndarray) -> np.ndarray: ...

    def follow(self, actions: np.ndarray) -> None:
        """The student's env has taken these."""


class ExpertTeacher:
    """It reads the whole state of the student's own env, whatever the student sees of it."""

    def __init__(self, config: EnvConfig, batch: Episodes) -> None:
        self._expert, self._batch = expert_for(config), batch

    def begin(self) -> None:
        pass

    def advise(self, starts: np.ndarray) -> np.ndarray:
        return self._expert(self._batch.look(images=False).observation.state, starts)

    def follow(self, actions: np.ndarray) -> None:
        pass


class PolicyTeacher:
    """It sees a twin of the student's env, through its own keywords and wrappers.

    An episode is a function of its seed and its actions, so the two stay in step.
    """

    def __init__(
        self,
        resources: contextlib.ExitStack,
        config: EnvConfig,
        recipe: DaggerRecipe,
        student: VecEnv,
        seed: int,
    ) -> None:
        choice = choose_policy(recipe.teacher, resources)
        seen: dict[str, Any] = {name: choice.keywords.get(name) for name in ("obs_mode", "cameras")}
        own = copy.replace(config, **seen)
        self._twin = make_training_env(own, recipe, None, choice.wrappers)
        resources.callback(self._twin.close)
        envs: Any = self._twin.vector_env
        if not envs.unwrapped.native.spec().capabilities.seedable:
            raise ConfigError("This env can't repeat an episode, so only its expert can teach.")
        if self._twin.action_space != student.action_space:
            raise ConfigError(f"The teacher gives {self._twin.action_space}, unlike the student.")
        self._policy = choice.make(envs, own.chosen_task(own.tasks(envs.unwrapped.native)), own)
        self._twin.seed(seed)

    def begin(self) -> None:
        self._observations = self._twin.reset()

    def advise(self, starts: np.ndarray) -> np.ndarray:
        said = [info.get("instruction") for info in self._twin.reset_infos]
        return np.asarray(self._policy(self._observations, starts, said))

    def follow(self, actions: np.ndarray) -> None:
        self._observations = self._twin.step(actions)[0]
