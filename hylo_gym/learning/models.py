"""From a recipe to the env that it trains on, and to an untrained model."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.utils import LinearSchedule

from hylo_core import ConfigError
from hylo_core.batch.seeds import derive, stream
from hylo_core.protocol.contracts import MAX_STEPS, check_seed
from hylo_gym.config import EnvConfig
from hylo_gym.interfaces.sb3_vec_env import VecEnv
from hylo_gym.interfaces.vector_env import VectorEnv
from hylo_gym.learning.recipes import AnyRecipe, SacRecipe
from hylo_gym.learning.standardise import Standardise
from hylo_gym.policies.makers import Maker
from hylo_wrappers.task_files import Tasks, choose_tasks
from hylo_wrappers.task_sampler import TaskSampler


def make_training_env(
    config: EnvConfig, recipe: AnyRecipe, tasks: Tasks | None = None, wrappers: Sequence[Maker] = ()
) -> VecEnv:
    config.refuse("Training chooses how its slots are reset", "autoreset_mode")
    config = copy.replace(config, autoreset_mode="SameStep").with_reward_terms()
    envs: Any = VectorEnv(recipe.slots, config)
    own, batch = envs.description.tasks, envs.native
    if tasks is None:
        batch.limit_steps(config.max_episode_steps or recipe.episode_steps)
    else:
        # Now, so that a missing split doesn't show only after the training.
        choose_tasks(tasks, own, "heldout", batch.check_task)
        longest = recipe.episode_steps or MAX_STEPS
        shortened = [
            task.model_copy(update={"max_steps": min(task.max_steps, longest)})
            for task in choose_tasks(tasks, own, "train", batch.check_task)
        ]
        envs = TaskSampler(envs, shortened)
    for wrapper in wrappers:
        envs = wrapper.load()(envs)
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
