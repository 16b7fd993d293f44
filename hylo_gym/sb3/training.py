"""PPO with a tuned recipe, and its success on held-out episodes."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

from hylo_core.seeds import check_seed, derive, stream
from hylo_gym.recipes import Recipe
from hylo_gym.registry import Entry
from hylo_gym.sb3.standardise import Standardise
from hylo_gym.sb3.vec_env import VecEnv
from hylo_wrappers.task_files import Tasks, choose_tasks
from hylo_wrappers.task_sampler import TaskSampler


def make_ppo(entry: Entry, recipe: Recipe, seed: int, tasks: Tasks | None = None) -> PPO:
    """Return an untrained model on `recipe.slots` simulations."""
    torch.set_num_threads(1)  # quicker for networks this small, and it leaves cores for physics
    # Slot i gets the seed `first + i`. Unhashed, runs 0 and 1 would share nearly every episode.
    first = derive(np.array([check_seed(seed)], np.uint64), stream("run")).item()
    keywords = dict(recipe.keywords)
    if recipe.episode_steps:
        keywords.setdefault("max_episode_steps", recipe.episode_steps)
    envs: Any = gym.make_vec(
        entry.gym_spec(**keywords), recipe.slots, autoreset_mode="SameStep", **keywords
    )
    if tasks is not None:
        # Now, so that a missing split doesn't show only after the training.
        choose_tasks(tasks, envs.description.tasks, "heldout", envs.native.check_task)
        envs.hooks.keep_own_horizons()
        envs.hooks.limit_steps(keywords.get("max_episode_steps", -1))
        envs = TaskSampler(envs, tasks)
    model = PPO(
        "MultiInputPolicy"
        if isinstance(envs.single_observation_space, gym.spaces.Dict)
        else "MlpPolicy",
        venv := VecEnv(envs),
        n_steps=recipe.rollout_steps,
        batch_size=recipe.batch_size,
        n_epochs=recipe.epochs,
        learning_rate=LinearSchedule(recipe.learning_rate, 0.0, end_fraction=1.0),
        gamma=recipe.gamma,
        gae_lambda=recipe.gae_lambda,
        policy_kwargs={
            "net_arch": list(recipe.layers),
            "log_std_init": math.log(recipe.initial_noise),
            **({"features_extractor_class": Standardise} if recipe.standardise else {}),
        },
        seed=first % 2**32,
        device="cpu",
    )
    venv.seed(first // 2)  # halved, to leave room for every slot
    return model


class Monitoring(BaseCallback):
    """Calls `report(steps, recent success rate)` after each rollout. `stop` ends the training."""

    def __init__(self, report: Callable[[int, float], None]) -> None:
        super().__init__()
        self._report = report
        self.stopped = False
        self.curve: list[tuple[int, float]] = []

    def stop(self, *signal_arguments: object) -> None:
        self.stopped = True

    def _on_step(self) -> bool:
        return not self.stopped

    def _on_rollout_end(self) -> None:
        recent = self.model.ep_success_buffer
        self.curve.append((self.num_timesteps, float(np.mean(recent)) if recent else 0.0))
        self._report(*self.curve[-1])
