"""`train` and `resume`: a run that saves as it goes, and ends with its held-out success."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from hylo_core import ConfigError
from hylo_core.errors import require
from hylo_core.factories import Factory
from hylo_core.files import replacing
from hylo_gym import runs
from hylo_gym.evaluation.evaluating import evaluate
from hylo_gym.recipes import AnyRecipe, read_recipe, registered_settings
from hylo_gym.registry import resolve
from hylo_gym.sb3.as_policy import load_model
from hylo_gym.sb3.models import make_model, make_training_env, seed_episodes
from hylo_gym.sb3.monitoring import EpisodeSums, draw_curve
from hylo_gym.sb3.standardise import UpdateStatistics
from hylo_gym.sb3.vec_env import VecEnv

Progress = Callable[[int, int, float], None]  # of steps, their total, and recent success
_SAVE_EVERY = 60.0  # s
_POINTS, _EPISODES_A_POINT = 200, 32  # of the learning curve: at most, and at least


def train(
    id: Factory,
    algorithm: str = "PPO",
    *,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    tasks: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Progress = lambda *_: None,
    **keywords: Any,
) -> Path:
    """Train, and return the run's folder. `settings` change the id's recipe."""
    entry, algorithm = resolve(id), algorithm.upper()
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
        model = make_model(venv, recipe, seed)
        folder = runs.claim_folder(Path(out) if out else None, record.environment)
        _Session(folder, record, recipe, progress).learn(model, venv)
    return _hold_out(id, folder, record, recipe, model)


def resume(
    folder: str | os.PathLike[str],
    steps: int | None = None,
    progress: Progress = lambda *_: None,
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
        model: Any = load_model(folder / runs.MODEL_FILE, venv)
        if isinstance(model, SAC) and (folder / runs.BUFFER_FILE).exists():
            model.load_replay_buffer(folder / runs.BUFFER_FILE)
        _Session(folder, record, recipe, progress).learn(model, venv)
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


class _Session(BaseCallback):
    """Logs, saves and stops between two updates, where the model is whole."""

    def __init__(
        self, folder: Path, record: runs.Record, recipe: AnyRecipe, progress: Progress
    ) -> None:
        super().__init__()
        self._folder, self._record, self._total = folder, record, recipe.steps
        self._progress, self._success = progress, 0.0

    def learn(self, model: PPO | SAC, venv: VecEnv) -> None:
        require("tensorboard", "sb3")
        record, self.model = self._record, model
        self._sums = EpisodeSums(venv.vector_env.unwrapped.native)  # type: ignore[attr-defined]
        self._saved_at, self._logged_at = time.monotonic(), model.num_timesteps
        self._began, record.interrupted = self._saved_at - record.training_seconds, False
        seed_episodes(model, venv, record.seed)
        board = TensorBoardOutputFormat(str(self._folder / runs.LOG_FOLDER))
        model.set_logger(Logger(None, [board]))
        callbacks = [self, UpdateStatistics()] if isinstance(model, PPO) else [self]
        with _one_torch_thread(), self._stopping_on_signals(), contextlib.closing(board):
            self._save(interrupted=True)
            left = self._total - model.num_timesteps
            try:
                model.learn(left, callbacks, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
            except ValueError as error:
                if "of distribution Normal" not in str(error):  # torch's refusal of a NaN
                    raise
                raise ConfigError("The training diverged. Try a lower learning_rate.") from error
            self._log(1)
            self._save(record.interrupted)
            title = f"{record.environment}, {record.algorithm}"
            draw_curve(self._folder / runs.CURVE_FILE, title, record.curve, record.returns)
        if record.interrupted:
            raise KeyboardInterrupt(f"Go on with: hylo-gym train --resume {self._folder}")

    def _on_step(self) -> bool:
        return not self._record.interrupted

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps - self._logged_at >= self._total / _POINTS:
            self._log(_EPISODES_A_POINT)
        if time.monotonic() - self._saved_at > _SAVE_EVERY:
            self._save(interrupted=True)

    def _log(self, episodes: int) -> None:
        steps = self._logged_at = self.model.num_timesteps
        if means := self._sums.take_means(episodes):
            self._success = means["success"]
            self._record.curve.append((steps, means["success"]))
            self._record.returns.append((steps, means["return"]))
        for name, mean in means.items():
            self.model.logger.record(name if "/" in name else f"episode/{name}", mean)
        self.model.logger.dump(steps)
        self._progress(steps, self._total, self._success)

    def _save(self, interrupted: bool) -> None:
        """`interrupted` is what the record must say if nothing is saved after it."""
        with replacing(self._folder / runs.MODEL_FILE) as partial:
            self.model.save(partial)
        if isinstance(self.model, SAC) and self.model.num_timesteps:
            with replacing(self._folder / runs.BUFFER_FILE) as partial:
                self.model.save_replay_buffer(partial)
        self._record.steps, self._saved_at = self.model.num_timesteps, time.monotonic()
        self._record.training_seconds = round(self._saved_at - self._began, 2)
        runs.write_record(
            self._folder, self._record.model_copy(update={"interrupted": interrupted})
        )

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """Ctrl-C and a cluster's SIGTERM only ask for a stop, so they cut nothing in half."""

        def stop(*_: object) -> None:
            self._record.interrupted = True

        with contextlib.ExitStack() as undo:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    undo.callback(signal.signal, number, signal.signal(number, stop))
            yield


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Quicker for networks this small, and it leaves cores for physics."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
