"""The kit as a pytest case."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from hylo_core.conformance.report import ConformanceReport
from hylo_core.conformance.runner import RULES, check
from hylo_core.protocol.contracts import TaskSpec


class ConformanceCase:
    """Subclass it as `Test…` and set `factory`. The attributes are the arguments of `check`.

    Each rule is one test, which is skipped, with the reason, if the rule isn't testable.
    """

    factory: ClassVar[Any]
    tasks: ClassVar[Sequence[TaskSpec] | None] = None
    policy: ClassVar[Any] = None
    diverge: ClassVar[Any] = None
    effects: ClassVar[Mapping[str, tuple[str, int]] | None] = None
    keywords: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    @functools.lru_cache(maxsize=None)  # the rules share their builds and episodes
    def report(cls) -> ConformanceReport:
        help_ = {"policy": cls.policy, "diverge": cls.diverge, "effects": cls.effects}
        return check(cls.factory, cls.tasks, **help_, **cls.keywords)

    def pytest_generate_tests(self, metafunc: Any) -> None:
        if metafunc.function.__name__ == "test_conformance":
            metafunc.parametrize("rule", RULES)

    def test_conformance(self, rule: str) -> None:
        import pytest  # only those who run this case need it

        finding = self.report()[rule]
        if finding.status == "failed":
            pytest.fail(str(finding), pytrace=False)
        if finding.status == "not testable":
            pytest.skip(finding.detail)
