"""Timing two things fairly: in alternating rounds, in one run."""

import operator
import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

# Entering one sets up a workload. It yields a function that does some work and says how much.
Workload = AbstractContextManager[Callable[[], float]]
SIZES = (1, 16, 256, 4096)


@dataclass(frozen=True)
class Row:
    """One line of the report."""

    name: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool | None


@dataclass(frozen=True)
class Timer:
    rounds: int
    seconds: float

    def rates(self, *sides: Workload) -> list[tuple[float, ...]]:
        """Return each side's work per second, round by round. The first round only warms up."""
        with ExitStack() as stack:
            runs = [stack.enter_context(side) for side in sides]
            rounds = [[self._rate(run) for run in runs] for _ in range(self.rounds + 1)]
        return list(zip(*rounds[1:], strict=True))

    def ratio(self, name: str, ours: Workload, peer: Workload, target: float | None) -> Row:
        """Report how many times as fast as `peer` we are."""
        our_rates, peer_rates = self.rates(ours, peer)
        ratios = [one / other for one, other in zip(our_rates, peer_rates, strict=True)]
        median = statistics.median(ratios)
        return Row(
            name,
            f"{statistics.median(our_rates):,.0f}/s",
            f"{statistics.median(peer_rates):,.0f}/s",
            f"{median:.2f}x ({min(ratios):.2f} to {max(ratios):.2f})",
            "" if target is None else f"{target:g}x",
            None if target is None else median >= target,
        )

    def _rate(self, run: Callable[[], float]) -> float:
        work, began = 0.0, time.perf_counter()
        while (elapsed := time.perf_counter() - began) < self.seconds:
            work += run()
        return work / elapsed


def by_size(
    timer: Timer, name: str, sides: Callable[[int], tuple[Workload, Workload]], target: float | None
) -> Row:
    """Report a ratio at each of SIZES. The rates are those at 256, from where the target holds."""
    rates = {slots: timer.rates(*sides(slots)) for slots in SIZES}
    ratios = {
        slots: statistics.median(map(operator.truediv, *rates[slots], strict=True))
        for slots in SIZES
    }
    return Row(
        name,
        *(f"{statistics.median(side):,.0f}/s" for side in rates[256]),
        ", ".join(f"{ratio:.2f}" for ratio in ratios.values()),
        "" if target is None else f"{target:g}x",
        None if target is None else min(ratios[256], ratios[4096]) >= target,
    )
