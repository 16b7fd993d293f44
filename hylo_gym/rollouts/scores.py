"""Rates and means over episodes, with their 95% intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hylo_core.protocol.contracts import Contract
from hylo_gym.rollouts.episode_table import SIM_ERROR, SUCCESS, UNJUDGED, UNJUDGED_SIM_ERROR

_Z = NormalDist().inv_cdf(0.975)


class Sample(NamedTuple):
    """The episodes of one task."""

    rows: np.ndarray
    unfinished: int  # how many more were to be played
    has_one_start: bool

    def has_rule(self) -> bool:
        return bool((self.rows["outcome"] < UNJUDGED).any())

    def is_one_trial(self) -> bool:
        """From one start, a policy that draws nothing at random repeats its first episode."""
        rows = self.rows
        return self.has_one_start and all(
            np.allclose(rows[column], rows[column][:1])
            for column in ("outcome", "length", "total_reward")
        )


class Score(Contract):
    """A diverged episode is a failure. While episodes are `unfinished`, there are only counts."""

    success_rate: float | None  # None without a success rule
    interval: tuple[float, float] | None  # Wilson's
    successes: int
    counted: int  # the episodes that have a success rule
    sim_errors: int
    mean_return: float | None
    mean_length: float | None
    # Format 1 has none of these.
    return_interval: tuple[float, float] | None = None  # Student's
    trials: int | None = None  # how many independent episodes the intervals rest on
    unfinished: int = 0

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Score:
        rows = np.concatenate([sample.rows for sample in samples])
        judged = [sample for sample in samples if sample.has_rule()]
        counted = sum(len(sample.rows) for sample in judged)
        successes = int((rows["outcome"] == SUCCESS).sum())
        unfinished, trials = sum(sample.unfinished for sample in samples), _trials(samples)
        # The episodes that an interrupted job has finished are its shorter ones.
        has_means = len(rows) > 0 and not unfinished
        has_rate = has_means and counted > 0
        return cls(
            success_rate=successes / counted if has_rate else None,
            interval=_wilson(successes / counted, _trials(judged)) if has_rate else None,
            successes=successes,
            counted=counted,
            sim_errors=int(np.isin(rows["outcome"], (SIM_ERROR, UNJUDGED_SIM_ERROR)).sum()),
            mean_return=_mean(rows["total_reward"]) if has_means else None,
            mean_length=_mean(rows["length"]) if has_means else None,
            return_interval=_student(rows["total_reward"], trials) if has_means else None,
            trials=trials,
            unfinished=unfinished,
        )


def _trials(samples: Sequence[Sample]) -> int:
    """Kish's effective sample size, in which n repeats of an episode are one trial of weight n."""
    total = sum(len(each.rows) for each in samples)
    squares = sum(len(each.rows) ** (2 if each.is_one_trial() else 1) for each in samples)
    return total**2 // squares if total else 0


def _mean(values: np.ndarray) -> float:
    return math.fsum(values) / len(values)


def _wilson(rate: float, n: int) -> tuple[float, float]:
    centre = (rate * n + _Z**2 / 2) / (n + _Z**2)
    half = _Z * math.sqrt(rate * (1 - rate) * n + _Z**2 / 4) / (n + _Z**2)
    return round(centre - half, 9) + 0.0, round(centre + half, 9)


def _student(values: np.ndarray, n: int) -> tuple[float, float] | None:
    from scipy.special import stdtrit  # slow to import

    if n < 2:
        return None
    mean, half = _mean(values), float(stdtrit(n - 1, 0.975) * values.std(ddof=1) / math.sqrt(n))
    return mean - half, mean + half
