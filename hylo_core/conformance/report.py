"""What the kit found, rule by rule."""

from __future__ import annotations

from collections import Counter
from typing import Literal

from hylo_core.protocol.contracts import Contract


class ViolationError(Exception):
    """Raised by a rule that the environment breaks."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem)
        self.fix = fix


class NotTestableError(Exception):
    """Raised by a rule that could not be exercised, with the reason."""


class Finding(Contract):
    """One rule's verdict. `detail` says what was exercised, what went wrong, or what is missing."""

    rule: str
    status: Literal["passed", "failed", "not testable"]
    detail: str
    fix: str = ""

    def __str__(self) -> str:
        fix = f"\n{'':<14}Fix: {self.fix}" if self.fix else ""
        return f"{self.status:<14}{self.rule}: {self.detail}{fix}"


class ConformanceReport(Contract):
    """A finding for every rule. `report["snapshot"]` picks one, and `print(report)` shows all."""

    environment: str
    tasks: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def failures(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.status == "failed")

    @property
    def ok(self) -> bool:
        """Whether no rule failed. Some may not have been testable."""
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok  # so that `assert check(...)` can fail

    def __getitem__(self, rule: str) -> Finding:
        return {finding.rule: finding for finding in self.findings}[rule]

    def __str__(self) -> str:
        counts = Counter(finding.status for finding in self.findings)
        totals = ", ".join(f"{count} {status}" for status, count in counts.most_common())
        heading = f"{self.environment}, on {', '.join(self.tasks)}"
        return "\n".join([heading, "", *map(str, self.findings), "", totals])
