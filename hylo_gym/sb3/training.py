"""`train` and `resume`: a run that saves as it goes, and ends with its held-out success."""

import contextlib
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stable_baselines3 import PPO, SAC

from hylo_core import ConfigError
from hylo_core.factories import Factory
from hylo_core.signatures import signature_of
from hylo_gym import runs
from hylo_gym.evaluation.evaluating import evaluate
from hylo_gym.native import load_if_here
from hylo_gym.recipes import AnyRecipe, read_recipe, registered_settings
from hylo_gym.registry import resolve
from hylo_gym.sb3.as_policy import load_model
from hylo_gym.sb3.devices import build_on
from hylo_gym.sb3.models import make_model, make_training_env
from hylo_gym.sb3.session import Progress, Session


def train(
    id: Factory,
    algorithm: str = "PPO",
    *,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    tasks: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    progress: Progress = lambda *_: None,
    **keywords: Any,
) -> Path:
    """Train, and return the run's folder. `settings` change the id's recipe.

    `device` is torch's name for where the networks learn. "auto" takes a GPU if that is quicker.
    An env that has a `device` keyword of its own, as Isaac Lab's do, gets the same one.
    """
    entry, algorithm = resolve(id), algorithm.upper()
    if (
        device != "auto"
        and "device" in signature_of(load_if_here(entry.factory) or object).parameters
    ):
        keywords["device"] = device
    chosen = {**registered_settings(algorithm, entry.recipe), **(settings or {})}
    recipe = read_recipe(algorithm, chosen)
    recipe = recipe.model_copy(update={"keywords": recipe.keywords | keywords})
    if tasks is not None:
        tasks = "all" if tasks == "all" else str(Path(tasks).absolute())
    record = runs.Record(
        environment=id if isinstance(id, str) else entry.name,
        algorithm=algorithm,
        seed=seed,
        tasks=tasks,
        tasks_digest=runs.digest_of(tasks),
        recipe=runs.as_json(recipe),
    )
    with contextlib.closing(make_training_env(entry, recipe, record.tasks)) as venv:
        model = build_on(device, functools.partial(make_model, venv, recipe, seed))
        folder = runs.claim_folder(Path(out) if out else None, record.environment)
        Session(folder, record, recipe, progress).learn(model, venv)
    return _hold_out(id, folder, record, recipe, model)


def resume(
    folder: str | os.PathLike[str],
    steps: int | None = None,
    progress: Progress = lambda *_: None,
    *,
    device: str = "auto",
    **place: Any,
) -> Path:
    """Go on with a run, to the end of its recipe or to a total of `steps`.

    `place` holds keywords that say where the env runs, such as `workers` or `url`.
    """
    folder, record = Path(folder), runs.read_record(Path(folder))
    recipe = read_recipe(record.algorithm, record.recipe | ({"steps": steps} if steps else {}))
    if record.heldout and record.steps >= recipe.steps:
        raise ConfigError(f"{folder} is finished, at {record.steps:,} steps. Ask for more --steps.")
    if changed := place.keys() - runs.OF_THE_MACHINE:
        raise ConfigError(f"A run resumes with its own settings, so {min(changed)} can't change.")
    if record.tasks_digest and record.tasks_digest != runs.digest_of(record.tasks):
        raise ConfigError(f"{record.tasks} has changed since this run began. Put it back first.")
    recipe = recipe.model_copy(update={"keywords": recipe.keywords | place})
    record.recipe, record.heldout = runs.as_json(recipe), None
    entry = resolve(record.environment)
    with contextlib.closing(make_training_env(entry, recipe, record.tasks)) as venv:
        model = build_on(device, functools.partial(load_model, folder / runs.MODEL_FILE, venv))
        if isinstance(model, SAC) and (folder / runs.BUFFER_FILE).exists():
            model.load_replay_buffer(folder / runs.BUFFER_FILE)
        Session(folder, record, recipe, progress).learn(model, venv)
    return _hold_out(record.environment, folder, record, recipe, model)


def _hold_out(
    id: Factory, folder: Path, record: runs.Record, recipe: AnyRecipe, model: PPO | SAC
) -> Path:
    report = evaluate(id, model, recipe.held_out_episodes, tasks=record.tasks, **recipe.keywords)
    record.heldout = runs.HeldOut(
        episodes=len(report.episodes),
        success_rate=report.success_rate,
        sim_errors=report.sim_errors,
    )
    runs.write_record(folder, record)
    return folder
