"""`train` and `resume`: a run that saves as it goes, and ends with its held-out success."""

import contextlib
import functools
import os
import pickle
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback

from hylo_core import ConfigError, EnvironmentFault
from hylo_core.batch.factories import Factory
from hylo_core.formats.files import sole_writer
from hylo_gym.config import EnvConfig
from hylo_gym.evaluation.evaluating import evaluate
from hylo_gym.interfaces.sb3_vec_env import VecEnv
from hylo_gym.learning.devices import build_on
from hylo_gym.learning.loop import ShowTraining, TrainingLoop
from hylo_gym.learning.methods import Method, choose_method
from hylo_gym.learning.models import make_model, make_training_env
from hylo_gym.learning.recipes import AnyRecipe, BcRecipe, read_recipe, registered_settings
from hylo_gym.learning.schedule import Schedule, read_schedule
from hylo_gym.policies import runs
from hylo_gym.policies.makers import Maker
from hylo_gym.policies.saved_models import keywords_for, load_model
from hylo_gym.registry.entries import configure, resolve
from hylo_wrappers.action_forms import ActionChunks


def train(
    id: Factory,
    algorithm: str = "PPO",
    *,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    tasks: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    schedule: Mapping[int, Mapping[str, Any]] | None = None,
    wrappers: Sequence[Any] = (),
    callbacks: Sequence[Any] = (),
    device: str = "auto",
    progress: ShowTraining = lambda *_: None,
    **keywords: Any,
) -> Path:
    """Train, and return the run's folder. `settings` change the id's recipe.

    docs/training.md describes `schedule`, `wrappers` and `callbacks`.
    `device` is torch's name for where the networks learn. "auto" takes a GPU if that is quicker.
    An env that has a `device` keyword of its own, as Isaac Lab's do, gets the same one.
    """
    entry, algorithm = resolve(id), algorithm.upper()
    if device != "auto" and "device" in entry.parameters():
        keywords["device"] = device
    chosen = {**registered_settings(algorithm, entry.recipe), **(settings or {})}
    chosen |= {
        name: _absolute(chosen[name]) for name in ("init", "demos", "teacher") if chosen.get(name)
    }
    recipe = read_recipe(algorithm, chosen)
    if isinstance(recipe, BcRecipe) and recipe.chunk > 1:
        wrappers = [functools.partial(ActionChunks, size=recipe.chunk), *wrappers]
    if algorithm in ("DAGGER", "BC") and keywords.get("cameras"):
        keywords.setdefault("obs_mode", "sensors")  # or the student would have no need to look
    keywords = recipe.keywords | keywords
    config = EnvConfig.parse(entry, keywords)
    kept = {
        k: v
        for k, v in keywords.items()
        if k in config.own_keywords or k not in runs.OF_THE_MACHINE
    }
    if tasks is not None:
        tasks = "all" if tasks == "all" else str(Path(tasks).absolute())
    record = runs.Record(
        environment=id if isinstance(id, str) else entry.name,
        algorithm=algorithm,
        seed=seed,
        tasks=tasks,
        tasks_digest=runs.digest_of(tasks),
        recipe=recipe.model_dump(mode="json", exclude={"keywords"}),
        schedule=read_schedule(schedule or {}),
        wrappers=[Maker.of(each) for each in wrappers],
        callbacks=[Maker.of(each) for each in callbacks if not isinstance(each, BaseCallback)],
        callback_objects=[type(each).__name__ for each in _objects(callbacks)],
    )
    with contextlib.ExitStack() as held:
        with contextlib.closing(_open(config, recipe, record)) as venv:
            method = choose_method(held, config, recipe, record, venv)
            # The folder comes last, so that a mistake in the settings leaves none behind.
            model = build_on(device, functools.partial(make_model, venv, recipe, seed))
            plan = Schedule(record.schedule, venv.vector_env.unwrapped, recipe.steps)
            with tempfile.TemporaryDirectory() as models:
                record.recipe["keywords"] = runs.store_keywords(
                    kept, config.entry.load(), Path(models)
                )
                claim = runs.claim_folder(Path(out) if out else None, record)
                folder, record = held.enter_context(claim)
                runs.write_record(folder, record)  # first, since it marks the folder as a run's
                for file in Path(models).iterdir():
                    file.move_into(folder)
            if record.steps:
                model, method = (
                    _load(folder, venv, device),
                    choose_method(held, config, recipe, record, venv),
                )
            loop = TrainingLoop(folder, record, recipe, progress)
            _learn(loop, model, venv, method, plan, record, callbacks)
        return _hold_out(id, keywords, folder, record, model)


def resume(
    folder: str | os.PathLike[str],
    steps: int | None = None,
    progress: ShowTraining = lambda *_: None,
    *,
    device: str = "auto",
    callbacks: Sequence[BaseCallback] = (),
    **place: Any,
) -> Path:
    """Go on with a run, to the end of its recipe or to a total of `steps`.

    `place` holds keywords that say where the env runs, such as `workers` or `url`. `callbacks` are
    those that `train` was given as objects, which a run can't keep.
    """
    with sole_writer(Path(folder, runs.RECORD_FILE)):
        return _resume(Path(folder), steps, progress, device, callbacks, place)


def _resume(
    folder: Path,
    steps: int | None,
    progress: ShowTraining,
    device: str,
    callbacks: Sequence[BaseCallback],
    place: Mapping[str, Any],
) -> Path:
    record = runs.read_record(folder)
    recipe = read_recipe(record.algorithm, record.recipe | ({"steps": steps} if steps else {}))
    if record.heldout and record.steps >= recipe.steps:
        raise ConfigError(f"{folder} is finished, at {record.steps:,} steps. Ask for more --steps.")
    if changed := place.keys() - runs.OF_THE_MACHINE:
        raise ConfigError(f"A run resumes with its own settings, so {min(changed)} can't change.")
    if record.tasks_digest and record.tasks_digest != runs.digest_of(record.tasks):
        raise ConfigError(f"{record.tasks} has changed since this run began. Put it back first.")
    if [type(each).__name__ for each in callbacks] != record.callback_objects:
        raise ConfigError(
            f"This run was given the callback objects {record.callback_objects}. Pass the same to "
            "hylo_gym.sb3.resume, as callbacks."
        )
    record.recipe, record.heldout = recipe.model_dump(mode="json"), None
    needed = keywords_for(load_model(folder / runs.MODEL_FILE)) if record.steps else {}
    keywords = needed | runs.read_keywords(folder) | dict(place)
    config = configure(record.environment, keywords)
    with contextlib.closing(_open(config, recipe, record)) as venv, contextlib.ExitStack() as held:
        method = choose_method(held, config, recipe, record, venv)
        if record.steps:
            model = _load(folder, venv, device)
        else:
            model = build_on(device, functools.partial(make_model, venv, recipe, record.seed))
        plan = Schedule(record.schedule, venv.vector_env.unwrapped, recipe.steps)
        loop = TrainingLoop(folder, record, recipe, progress)
        _learn(loop, model, venv, method, plan, record, callbacks)
    return _hold_out(record.environment, keywords, folder, record, model)


def _absolute(name: Any) -> str:
    """So that a run can be resumed from another folder. A teacher's name may be no path."""
    path = Path(name)
    return str(path.absolute() if path.exists() and name != "expert" else name)


def _open(config: EnvConfig, recipe: AnyRecipe, record: runs.Record) -> VecEnv:
    return make_training_env(
        config, recipe, record.tasks, [each.load() for each in record.wrappers]
    )


def _objects(callbacks: Sequence[Any]) -> list[BaseCallback]:
    return [each for each in callbacks if isinstance(each, BaseCallback)]


def _learn(
    loop: TrainingLoop,
    model: PPO | SAC,
    venv: VecEnv,
    method: Method,
    schedule: Schedule,
    record: runs.Record,
    given: Sequence[Any],
) -> None:
    schedule.catch_up(model.num_timesteps)  # before the first reset
    made = [each.load()() for each in record.callbacks]
    loop.learn(model, venv, method, [schedule, *made, *_objects(given)])


def _load(folder: Path, venv: VecEnv, device: str) -> PPO | SAC:
    model = build_on(device, functools.partial(load_model, folder / runs.MODEL_FILE, venv))
    if isinstance(model, SAC) and (buffer := folder / runs.BUFFER_FILE).exists():
        try:
            with buffer.open("rb") as file:
                model.load_replay_buffer(file)
        except (pickle.UnpicklingError, EOFError) as error:
            raise ConfigError(
                f"{buffer} is damaged: {error}. Delete it, to go on with an empty buffer."
            ) from error
    return model


def _hold_out(
    id: Factory, keywords: Mapping[str, Any], folder: Path, record: runs.Record, model: PPO | SAC
) -> Path:
    episodes, wrappers = record.recipe["held_out_episodes"], [w.load() for w in record.wrappers]
    report = evaluate(id, model, episodes, tasks=record.tasks, wrappers=wrappers, **keywords)
    if report.unfinished:
        raise EnvironmentFault(f"The held-out episodes didn't all finish. Resume {folder}.")
    record.format = 2
    record.heldout = runs.HeldOut(
        episodes=len(report.episodes),
        success_rate=report.success_rate,
        sim_errors=report.sim_errors,
        mean_return=report.mean_return,
        return_interval=report.return_interval,
    )
    runs.write_record(folder, record)
    return folder
