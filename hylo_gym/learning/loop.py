"""One stretch of training, from a start or a resume to a stop."""

import contextlib
import math
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from hylo_core import ConfigError
from hylo_core.formats.files import replacing
from hylo_core.protocol.errors import require
from hylo_gym.interfaces.sb3_vec_env import VecEnv
from hylo_gym.learning.methods import Method
from hylo_gym.learning.models import seed_episodes
from hylo_gym.learning.monitoring import Cohorts, draw_curve
from hylo_gym.learning.recipes import AnyRecipe
from hylo_gym.learning.standardise import UpdateStatistics
from hylo_gym.policies import runs
from hylo_gym.rollouts.interrupts import STOPS, handling

# Of steps, their total, and recent success, which is NaN while there is none to report.
type ShowTraining = Callable[[int, int, float], None]
_SAVE_EVERY = 60.0  # s
_POINTS, _EPISODES_A_POINT = 200, 32  # of the learning curve: at most, and at least


class TrainingLoop(BaseCallback):
    """Logs, saves and stops between two updates, where the model is whole."""

    def __init__(
        self, folder: Path, record: runs.Record, recipe: AnyRecipe, progress: ShowTraining
    ) -> None:
        super().__init__()
        self._folder, self._record, self._total = folder, record, recipe.steps
        self._progress, self._success = progress, math.nan

    def learn(
        self, model: PPO | SAC, venv: VecEnv, method: Method, others: Sequence[BaseCallback]
    ) -> None:
        require("tensorboard", "sb3")
        record, self.model = self._record, model
        batch = venv.vector_env.unwrapped.native  # type: ignore[attr-defined]
        self._cohorts, self._earlier_sim_errors = Cohorts(batch, _POINTS + 2), record.sim_errors
        self._saved_at, self._logged_at = time.monotonic(), model.num_timesteps
        self._began, record.interrupted = self._saved_at - record.training_seconds, False
        seed_episodes(model, venv, record.seed)
        if not record.steps:  # an earlier try may have logged more than it saved
            shutil.rmtree(self._folder / runs.LOG_FOLDER, ignore_errors=True)
        board = TensorBoardOutputFormat(str(self._folder / runs.LOG_FOLDER))
        model.set_logger(Logger(None, [board]))
        callbacks = [self, *[UpdateStatistics()] * isinstance(model, PPO), *others]
        with _one_torch_thread(), handling(STOPS, self._ask_to_stop), contextlib.closing(board):
            self._save(interrupted=True)
            try:
                method(model, callbacks)
            except ValueError as error:
                if "of distribution Normal" not in str(error):  # torch's refusal of a NaN
                    raise
                raise ConfigError("The training diverged. Try a lower learning_rate.") from error
            self._log()
            self._save(record.interrupted)
            title = f"{record.environment}, {record.algorithm}"
            with replacing(self._folder / runs.CURVE_FILE) as partial:
                draw_curve(partial, title, record.curve, record.returns)
        if record.interrupted:
            raise KeyboardInterrupt(f"Go on with: hylo-gym train --resume {self._folder}")

    def _on_step(self) -> bool:
        return not self._record.interrupted

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps - self._logged_at >= self._total / _POINTS:
            self._log()
        if time.monotonic() - self._saved_at > _SAVE_EVERY:
            self._save(interrupted=True)

    def _log(self) -> None:
        steps = self._logged_at = self.model.num_timesteps
        record, logger = self._record, self.model.logger
        record.sim_errors = self._earlier_sim_errors + self._cohorts.sim_errors.total()
        for cause, _ in self._cohorts.sim_errors.most_common(1):
            record.commonest_sim_error = cause
        self._cohorts.close_cohort()
        if means := self._cohorts.take_means(_EPISODES_A_POINT):
            record.returns.append((steps, means["return"]))
        if "success" in means:
            self._success = means["success"]
            record.curve.append((steps, self._success))
        for name, value in (means | {"sim_errors": record.sim_errors}).items():
            logger.record(name if "/" in name else f"episode/{name}", value)
        logger.dump(steps)
        self._progress(steps, self._total, self._success)

    def _save(self, interrupted: bool) -> None:
        """`interrupted` is what the record must say if nothing is saved after it."""
        with replacing(self._folder / runs.MODEL_FILE) as partial, partial.open("wb") as file:
            self.model.save(file)
        if isinstance(self.model, SAC) and self.model.num_timesteps:
            with replacing(self._folder / runs.BUFFER_FILE) as partial, partial.open("wb") as file:
                self.model.save_replay_buffer(file)
        self._record.steps, self._saved_at = self.model.num_timesteps, time.monotonic()
        self._record.training_seconds = round(self._saved_at - self._began, 2)
        runs.write_record(
            self._folder, self._record.model_copy(update={"interrupted": interrupted})
        )

    def _ask_to_stop(self) -> None:
        """Ctrl-C and a cluster's SIGTERM only ask for a stop, so they cut nothing in half."""
        self._record.interrupted = True


@contextlib.contextmanager
def _one_torch_thread() -> Iterator[None]:
    """Quicker for networks this small, and it leaves cores for physics."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
