"""Learning from a teacher (DAgger, Ross et al., 2011) or from demonstrations.

The student is the actor of a PPO model, so its run is like any other.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback

from hylo_core import ConfigError
from hylo_gym.learning.dataset import Dataset
from hylo_gym.learning.keypoints import Keypoints
from hylo_gym.learning.recipes import BcRecipe, DaggerRecipe, ImitationRecipe
from hylo_gym.learning.standardise import Standardise
from hylo_gym.learning.teachers import Teacher
from hylo_wrappers.trees import take


class Student:
    """It keeps every example that it is given, and learns from all of them."""

    def __init__(self, model: PPO, recipe: ImitationRecipe) -> None:
        self._model, self._recipe = model, recipe
        self._policy: Any = model.policy
        self._seen: Any = None
        self._done = torch.empty(0, device=model.device)
        space: Any = model.action_space
        # So that radians and newton metres count alike.
        self._half_range = torch.as_tensor(
            (space.high - space.low) / 2, device=model.device
        ).flatten()
        self._optimiser = torch.optim.Adam(self._policy.parameters(), fused=True)

    def add(self, observations: Any, actions: np.ndarray) -> None:
        seen: Any = self._policy.obs_to_tensor(observations)[0]
        done = torch.as_tensor(actions, dtype=torch.float32, device=self._model.device).flatten(1)
        extractor = self._policy.features_extractor
        if isinstance(extractor, Standardise) and not extractor.updates:
            extractor.update(seen)
        elif (
            isinstance(extractor, Keypoints)
            and not extractor.standardise.updates
            and len(seen) > len(extractor.maps)
        ):
            extractor.standardise.update(extractor.values(seen))
        self._seen = seen if self._seen is None else _joined([self._seen, seen], torch.cat)
        self._done = torch.cat([self._done, done])

    def study(self, progress: float, next_progress: float) -> None:
        """Take one round's gradient steps, while the run goes from one share done to the next."""
        seen, done, recipe, policy = self._seen, self._done, self._recipe, self._policy
        for share in np.linspace(progress, next_progress, recipe.updates, endpoint=False).clip(
            0, 1
        ):
            for group in self._optimiser.param_groups:
                group["lr"] = recipe.learning_rate * (1 + math.cos(math.pi * share)) / 2
            rows = torch.randint(len(done), (recipe.batch_size,))
            batch = take(seen, rows)
            actions = policy.action_net(
                policy.mlp_extractor.forward_actor(policy.extract_features(batch))
            )
            errors = (actions - done[rows]) / self._half_range
            loss = torch.nn.functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=0.05)
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
        if not loss.isfinite():
            raise ConfigError("The training diverged. Try a lower learning_rate.")
        self._model.logger.record("train/loss", loss.item())


def _joined(parts: Sequence[Any], join: Callable[[Any], Any]) -> Any:
    """Join arrays, or dicts of them key by key."""
    if isinstance(parts[0], dict):
        return {key: join([each[key] for each in parts]) for key in parts[0]}
    return join(parts)


def dagger(
    model: PPO, recipe: DaggerRecipe, teacher: Teacher, callbacks: Sequence[BaseCallback]
) -> None:
    """The teacher drives the first round and the student the others, and the teacher labels all."""
    student, venv = Student(model, recipe), model.get_env()
    assert venv
    left = recipe.steps - model.num_timesteps
    callback = model._setup_learn(left, list(callbacks), reset_num_timesteps=False)[1]
    callback.on_training_start({}, {})
    observations: Any = model._last_obs
    starts = np.ones(venv.num_envs, bool)
    teacher.begin()
    while (began := model.num_timesteps) < recipe.steps:
        callback.on_rollout_start()
        seen, labels = [], []
        for _ in range(recipe.rollout_steps):
            seen.append(observations)
            labels.append(teacher.advise(starts))
            actions = model.predict(observations, deterministic=True)[0] if began else labels[-1]
            observations, _, starts, _ = venv.step(actions)
            teacher.follow(actions)
            model.num_timesteps += venv.num_envs
            if not callback.on_step():
                return
        student.add(_joined(seen, np.concatenate), np.concatenate(labels))
        student.study(began / recipe.steps, model.num_timesteps / recipe.steps)
    callback.on_training_end()


def clone(model: PPO, recipe: BcRecipe, demos: Dataset, callbacks: Sequence[BaseCallback]) -> None:
    """A step of such a run is one example in one gradient step."""
    student, left = Student(model, recipe), recipe.steps - model.num_timesteps
    callback = model._setup_learn(left, list(callbacks), reset_num_timesteps=False)[1]
    callback.on_training_start({}, {})
    student.add(demos.observations, demos.chunks())
    while (began := model.num_timesteps) < recipe.steps and callback.on_step():
        callback.on_rollout_start()
        model.num_timesteps += recipe.updates * recipe.batch_size
        student.study(began / recipe.steps, model.num_timesteps / recipe.steps)
    callback.on_training_end()
