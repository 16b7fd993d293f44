"""From a recipe to the env that it trains on, and to an untrained model."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.utils import LinearSchedule

from hylo_core import ConfigError
from hylo_core.seeds import check_seed, derive, stream
from hylo_gym.native import reward_info_keywords
from hylo_gym.recipes import AnyRecipe, SacRecipe
from hylo_gym.registry import Entry
from hylo_gym.sb3.standardise import Standardise
from hylo_gym.sb3.vec_env import VecEnv
from hylo_wrappers.task_files import Tasks, choose_tasks
from hylo_wrappers.task_sampler import TaskSampler


def make_training_env(entry: Entry, recipe: AnyRecipe, tasks: Tasks | None = None) -> VecEnv:
    keywords = {**reward_info_keywords(entry.factory), **recipe.keywords}
    if "autoreset_mode" in keywords:
        raise ConfigError("Training chooses its own autoreset_mode. Leave it out.")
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
    return VecEnv(envs)


def make_model(venv: VecEnv, recipe: AnyRecipe, seed: int, device: torch.device) -> PPO | SAC:
    is_flat = not isinstance(venv.observation_space, gym.spaces.Dict)
    shared: dict[str, Any] = {
        "policy": "MlpPolicy" if is_flat else "MultiInputPolicy",
        "env": venv,
        "batch_size": recipe.batch_size,
        "gamma": recipe.gamma,
        "seed": _first_seed(seed, 0) % 2**32,
        "device": device,
    }
    if isinstance(recipe, SacRecipe):
        return SAC(
            learning_rate=recipe.learning_rate,
            buffer_size=min(recipe.buffer_size, recipe.steps),  # all of it is saved
            learning_starts=recipe.random_steps,
            tau=recipe.tau,
            gradient_steps=recipe.updates,
            policy_kwargs={"net_arch": list(recipe.layers)},
            **shared,
        )
    if recipe.standardise and not is_flat:
        raise ConfigError("standardise is for flat observations. Add --set standardise=false.")
    if recipe.slots * recipe.rollout_steps < 2:
        raise ConfigError("PPO needs at least 2 steps for an update. Raise slots or rollout_steps.")
    return PPO(
        n_steps=recipe.rollout_steps,
        n_epochs=recipe.epochs,
        learning_rate=LinearSchedule(recipe.learning_rate, 0.0, end_fraction=1.0),
        gae_lambda=recipe.gae_lambda,
        clip_range=recipe.clip_range,
        ent_coef=recipe.entropy_weight,
        policy_kwargs={
            "net_arch": list(recipe.layers),
            "log_std_init": math.log(recipe.initial_noise),
            **({"features_extractor_class": Standardise} if recipe.standardise else {}),
        },
        **shared,
    )


def seed_episodes(model: PPO | SAC, venv: VecEnv, seed: int) -> None:
    """Give a new or a resumed run episodes that no other has had."""
    first = _first_seed(seed, model.num_timesteps)
    if model.num_timesteps:
        model.set_random_seed(first % 2**32)
    venv.seed(first // 2)  # halved, to leave room for every slot


def _first_seed(seed: int, steps: int) -> int:
    """Slot i gets the seed `first + i`. Unhashed, runs 0 and 1 would share nearly every episode."""
    name = f"run/{steps}" if steps else "run"
    return derive(np.array([check_seed(seed)], np.uint64), stream(name)).item()
