"""What a training run shows of itself: TensorBoard's scalars, and the learning curve."""

import collections
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hylo_core import BatchedObservation, BatchedStepResult, Episodes
from hylo_core.protocol.batches import REWARD_PREFIX, any_true
from hylo_core.protocol.errors import require


class EpisodeSums:
    """A Watcher that averages the episodes which end: success, return, and each reward term."""

    def __init__(self, batch: Episodes) -> None:
        self._running: dict[str, np.ndarray] = collections.defaultdict(
            lambda: np.zeros(batch.batch_size)
        )
        self._ended: dict[str, float] = collections.defaultdict(float)
        self._count = 0
        batch.watchers.append(self)

    def began(self, slots: np.ndarray, observation: BatchedObservation) -> None:
        for sums in self._running.values():
            sums[slots] = 0

    def stepped(
        self, actions: np.ndarray, moving: np.ndarray | None, result: BatchedStepResult
    ) -> None:
        self._running["return"] += result.reward
        for name in [key for key in result.info if key.startswith(REWARD_PREFIX)]:
            # Taken out, or Stable-Baselines3 would get each in a dict for every slot.
            self._running[name] += result.info.pop(name)
        if any_true(ended := result.terminated | result.truncated):
            self._count += int(ended.sum())
            for name, values in {"success": result.success, **self._running}.items():
                self._ended[name] += float(values[ended].sum())

    def take_means(self, at_least: int) -> dict[str, float]:
        """Return those of the episodes since the last means, once there are enough."""
        if self._count < at_least:
            return {}
        means = {name: total / self._count for name, total in self._ended.items()}
        self._ended.clear()
        self._count = 0
        return means


def draw_curve(
    path: Path, title: str, successes: Sequence[Sequence[float]], returns: Sequence[Sequence[float]]
) -> None:
    """Each curve is a list of `(steps, value)`."""
    figure = require("matplotlib.figure", "sb3").Figure((9, 3.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    left, right = figure.subplots(1, 2)
    for axes, label, points in ((left, "success rate", successes), (right, "return", returns)):
        axes.plot(*np.reshape(points, (-1, 2)).T)
        axes.set(xlabel="steps", ylabel=f"{label} in training")
        axes.xaxis.set_major_formatter(require("matplotlib.ticker", "sb3").EngFormatter())
        axes.grid(alpha=0.3)
    left.set_ylim(-0.02, 1.02)
    figure.savefig(path, dpi=120)
