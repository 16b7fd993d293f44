"""The conformance kit: tests any environment against the specification, and says what to fix."""

from hylo_core.conformance.case import ConformanceCase
from hylo_core.conformance.report import ConformanceReport, Finding
from hylo_core.conformance.runner import RULES, check

__all__ = ["RULES", "ConformanceCase", "ConformanceReport", "Finding", "check"]
