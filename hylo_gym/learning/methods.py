"""How each algorithm takes a model from where it is to the end of its recipe."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from hylo_core import ConfigError, Episodes
from hylo_gym.config import EnvConfig
from hylo_gym.interfaces.sb3_vec_env import VecEnv
from hylo_gym.learning import imitation
from hylo_gym.learning.dataset import Dataset
from hylo_gym.learning.models import first_episode_seed
from hylo_gym.learning.recipes import AnyRecipe, BcRecipe, DaggerRecipe
from hylo_gym.learning.teachers import ExpertTeacher, PolicyTeacher, Teacher
from hylo_gym.policies.runs import Record

type Method = Callable[[Any, Sequence[BaseCallback]], object]  # of a model, and its callbacks


def choose_method(
    resources: contextlib.ExitStack,
    config: EnvConfig,
    recipe: AnyRecipe,
    record: Record,
    venv: VecEnv,
) -> Method:
    batch: Episodes = venv.vector_env.unwrapped.native  # type: ignore[attr-defined]
    if isinstance(recipe, BcRecipe):
        if record.tasks or record.schedule or len(record.wrappers) > (recipe.chunk > 1):
            raise ConfigError(
                "BC learns from its recording, so it takes no tasks, schedule or wrappers."
            )
        demos = _read_demos(config, recipe, batch)
        return lambda model, callbacks: imitation.clone(model, recipe, demos, callbacks)
    if not isinstance(recipe, DaggerRecipe):
        return functools.partial(_reinforce, recipe.steps)
    if record.tasks:
        raise ConfigError("DAgger learns one task at a time, so it takes no tasks. Pass task.")
    teacher: Teacher
    if recipe.teacher == "expert":
        if venv.action_space.shape != batch.spec().action.shape:
            raise ConfigError("The expert gives the env's own actions, and a wrapper changes them.")
        teacher = ExpertTeacher(config, batch)
    elif record.schedule:
        raise ConfigError("With a schedule, only the expert can teach.")
    else:
        seed = first_episode_seed(record.seed, record.steps)
        teacher = PolicyTeacher(resources, config, recipe, venv, seed)
    return lambda model, callbacks: imitation.dagger(model, recipe, teacher, callbacks)


def _reinforce(steps: int, model: Any, callbacks: Sequence[BaseCallback]) -> None:
    left = steps - model.num_timesteps
    model.learn(left, list(callbacks), log_interval=None, reset_num_timesteps=False)


def _read_demos(config: EnvConfig, recipe: BcRecipe, batch: Episodes) -> Dataset:
    seen = {k: v for k, v in config.keywords().items() if k in ("cameras", "obs_mode", "renderer")}
    keywords = {
        **seen,
        **{k: v for k, v in config.own_keywords.items() if k not in config.entry.keywords},
    }
    demos = Dataset(
        recipe.demos, chunk=recipe.chunk, id=config.entry.id or config.entry.factory, **keywords
    )
    ours, theirs = batch.spec(), demos.spec
    if (ours.name, ours.action, ours.observation) != (
        theirs.name,
        theirs.action,
        theirs.observation,
    ):
        raise ConfigError(
            f"{recipe.demos} is of another env, or of other actions or cameras. Train with the id "
            "and the keywords that it was recorded with."
        )
    return demos
