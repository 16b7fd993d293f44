"""What a training run shows of itself: TensorBoard's scalars, and the learning curve."""

import collections
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hylo_core import BatchedObservation, BatchedStepResult, Episodes
from hylo_core.protocol.batches import LOST, REWARD_PREFIX, any_true
from hylo_core.protocol.errors import require


class Cohorts:
    """A Watcher that averages success, return and each reward term over cohorts of episodes.

    A cohort is all the episodes that began in one stretch of training. It has means only once
    they have all ended, since those that end first are no fair sample of it.
    """

    def __init__(self, batch: Episodes, most: int) -> None:
        self.sim_errors = collections.Counter[str]()  # by cause
        self._running: dict[str, np.ndarray] = collections.defaultdict(
            lambda: np.zeros(batch.batch_size)
        )
        self._cohort_of_slot = np.zeros(batch.batch_size, np.intp)
        self._sums: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros(most))
        self._begun, self._ended = np.zeros(most, int), np.zeros(most, int)
        self._open = self._reported = 0  # the cohort that episodes join, and the first unreported
        batch.watchers.append(self)

    def began(self, slots: np.ndarray, observation: BatchedObservation) -> None:
        for sums in self._running.values():
            sums[slots] = 0
        self._cohort_of_slot[slots] = self._open
        self._begun[self._open] += len(slots)

    def stepped(
        self, actions: np.ndarray, moving: np.ndarray | None, result: BatchedStepResult
    ) -> None:
        self._running["return"] += result.reward
        for name in [key for key in result.info if key.startswith(REWARD_PREFIX)]:
            # Taken out, or Stable-Baselines3 would get each in a dict for every slot.
            self._running[name] += result.info.pop(name)
        if any_true(ended := result.terminated | result.truncated):
            self._end(ended.nonzero()[0], result)

    def _end(self, slots: np.ndarray, result: BatchedStepResult) -> None:
        np.add.at(self._ended, self._cohort_of_slot[slots], 1)
        if any(errors := result.info["sim_error"][slots].tolist()):
            slots = slots[[not error.startswith(LOST) for error in errors]]
            self.sim_errors.update(filter(None, result.info["sim_error"][slots]))
        cohorts, has_rule = self._cohort_of_slot[slots], result.has_success
        np.add.at(self._sums["episodes"], cohorts, 1)
        np.add.at(self._sums["judged"], cohorts, 1 if has_rule is None else has_rule[slots])
        for name, values in {"success": result.success, **self._running}.items():
            np.add.at(self._sums[name], cohorts, values[slots])

    def close_cohort(self) -> None:
        """Episodes that begin from now on belong to the next."""
        self._open += 1

    def take_means(self, at_least: int) -> dict[str, float]:
        """Return those of the cohorts that have ended since the last means, if they are enough.

        The first cohort, which has an episode of every slot, is always enough.
        """
        first = end = self._reported
        while end < self._open and self._ended[end] == self._begun[end]:
            end += 1
        if self._sums["episodes"][first:end].sum() < (at_least if first else 1):
            return {}
        self._reported = end
        return self._means(slice(first, end))

    def _means(self, cohorts: slice) -> dict[str, float]:
        sums = {name: float(values[cohorts].sum()) for name, values in self._sums.items()}
        count = sums.pop("episodes")
        if not sums.pop("judged"):
            del sums["success"]
        return {name: total / count for name, total in sums.items()}


def draw_curve(
    path: Path, title: str, successes: Sequence[Sequence[float]], returns: Sequence[Sequence[float]]
) -> None:
    """Each curve is a list of `(steps, value)`."""
    figure = require("matplotlib.figure", "sb3").Figure((9, 3.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    left, right = figure.subplots(1, 2)
    for axes, label, points in ((left, "success rate", successes), (right, "return", returns)):
        axes.plot(*np.reshape(points, (-1, 2)).T, marker="." if len(points) < 20 else "")
        axes.set(xlabel="steps", ylabel=f"{label} in training")
        axes.xaxis.set_major_formatter(require("matplotlib.ticker", "sb3").EngFormatter())
        axes.grid(alpha=0.3)
    left.set_ylim(-0.02, 1.02)
    figure.savefig(path, format="png", dpi=120)
