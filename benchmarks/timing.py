"""Timing two things fairly: in alternating rounds, in one run."""

import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

# Entering one sets up a workload. It yields a function that does some work and says how much.
Workload = AbstractContextManager[Callable[[], float]]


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

    def rates(self, ours: Workload, peer: Workload) -> tuple[list[float], list[float]]:
        """Return each side's work per second, round by round. The first round only warms up."""
        with ours as run_ours, peer as run_peer:
            pairs = [(self._rate(run_ours), self._rate(run_peer)) for _ in range(self.rounds + 1)]
        return [pair[0] for pair in pairs[1:]], [pair[1] for pair in pairs[1:]]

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
