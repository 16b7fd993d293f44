"""From a recipe to the env that it trains on, and to an untrained model."""

import copy
import math
from collections.abc import Callable, Sequence
from pathlib import Path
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
from hylo_gym.learning.keypoints import Keypoints
from hylo_gym.learning.recipes import AnyRecipe, ImitationRecipe, SacRecipe
from hylo_gym.learning.standardise import Standardise
from hylo_gym.policies.runs import MODEL_FILE
from hylo_gym.policies.saved_models import load_model
from hylo_wrappers.task_files import Tasks, choose_tasks
from hylo_wrappers.task_sampler import TaskSampler


def make_training_env(
    config: EnvConfig,
    recipe: AnyRecipe,
    tasks: Tasks | None = None,
    wrappers: Sequence[Callable[[Any], Any]] = (),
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
        envs = wrapper(envs)
    return VecEnv(envs)


def make_model(venv: VecEnv, recipe: AnyRecipe, seed: int, device: torch.device) -> PPO | SAC:
    model = _untrained(venv, recipe, seed, device)
    if recipe.init:
        _start_from(Path(recipe.init), model)
    return model


def _start_from(run: Path, model: Any) -> None:
    """Give `model` the networks of `run`. How much it explores stays as its own recipe says."""
    if not (run / MODEL_FILE).is_file():
        raise ConfigError(f"init must be the folder of a run, and {run} has no {MODEL_FILE}.")
    trained = load_model(run / MODEL_FILE)
    if type(trained) is not type(model):
        raise ConfigError(
            f"{run} has a policy for {type(trained).__name__}, which SAC and PPO can't share."
        )
    if (trained.observation_space, trained.action_space) != (
        model.observation_space,
        model.action_space,
    ):
        raise ConfigError(f"{run} has other observations or actions. Give this run its keywords.")
    noise = {k: v for k, v in model.policy_kwargs.items() if k == "log_std_init"}
    model.policy_kwargs = trained.policy_kwargs | noise
    model._setup_model()
    weights = {k: v for k, v in trained.policy.state_dict().items() if k != "log_std"}
    model.policy.load_state_dict(model.policy.state_dict() | weights)


def _untrained(venv: VecEnv, recipe: AnyRecipe, seed: int, device: torch.device) -> PPO | SAC:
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
    if isinstance(recipe, ImitationRecipe):
        networks = {
            "net_arch": list(recipe.layers),
            "activation_fn": torch.nn.SiLU,
            "features_extractor_class": Standardise if is_flat else Keypoints,
        }
        # PPO's own buffer is never filled, so it is as small as it may be.
        shared["batch_size"] = 2
        return PPO(n_steps=2, policy_kwargs=networks, **shared)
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
    venv.seed(first_episode_seed(seed, model.num_timesteps))


def first_episode_seed(seed: int, steps: int) -> int:
    return _first_seed(seed, steps) // 2  # halved, to leave room for every slot


def _first_seed(seed: int, steps: int) -> int:
    """Slot i gets the seed `first + i`. Unhashed, runs 0 and 1 would share nearly every episode."""
    name = f"run/{steps}" if steps else "run"
    return derive(np.array([check_seed(seed)], np.uint64), stream(name)).item()
