"""Runs every rule on one environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Callable

from hylo_core.batch.factories import Factory, list_tasks
from hylo_core.conformance import (
    action_rules,
    batch_rules,
    capability_rules,
    ending_rules,
    purity_rules,
    spec_rules,
)
from hylo_core.conformance.blame import where_raised
from hylo_core.conformance.report import (
    ConformanceReport,
    Finding,
    NotTestableError,
    ViolationError,
)
from hylo_core.conformance.subject import Help, Subject
from hylo_core.protocol.contracts import TaskSpec
from hylo_core.protocol.errors import MissingDependencyError, TaskError

# A rule returns what it exercised, or raises ViolationError or NotTestableError.
_RULES: tuple[Callable[[Subject], str], ...] = (
    spec_rules.cheap_spec,
    purity_rules.same_start,
    ending_rules.success,
    ending_rules.horizon,
    ending_rules.sim_errors,
    purity_rules.snapshot,
    action_rules.action_labels,
    action_rules.action_meaning,
    spec_rules.observations,
    capability_rules.privileged_state,
    capability_rules.render,
    purity_rules.used_against_new,
    capability_rules.close,
    batch_rules.batch_size,
    batch_rules.batch_against_single,
)
RULES = tuple(rule.__name__ for rule in _RULES)


def check(
    factory: Factory,
    tasks: Sequence[TaskSpec] | None = None,
    *,
    policy: Callable[..., Any] | Mapping[str, Callable[..., Any]] | None = None,
    diverge: Callable[[Any], Any] | None = None,
    effects: Mapping[str, tuple[str, int]] | None = None,
    **keywords: Any,
) -> ConformanceReport:
    """Test an environment against the specification. A broken rule is reported, not raised.

    Args:
        factory: a class or function that makes it, or "module:attr" or "file.py:attr".
        tasks: the TaskSpecs to play. By default, the factory's own.
        policy: one that reaches success, or one for each task id. It is called as
            `policy(observations, starts, instructions)`, with a dict of `(1, …)` arrays.
        diverge: called with the environment after a reset, to provoke a numerical error. It
            corrupts the state, or returns an action that will.
        effects: for an action label, the state key and flat index that it raises.
        keywords: passed to the factory.
    """
    specs = list_tasks(factory) if tasks is None else tuple(map(TaskSpec.adopt, tasks))
    if not specs or not all(isinstance(spec, TaskSpec) for spec in specs):
        raise TaskError(
            f"Expected one or more TaskSpecs, not {specs!r:.80}. Pass them as `tasks` (the "
            "command takes --tasks FILE), or give the factory a `tasks` attribute."
        )
    subject = Subject(factory, specs, keywords, Help(policy, diverge, effects or {}))
    try:
        action_rules.check_effects(subject)
        raised: dict[str, str] = {}
        findings = tuple(_apply(rule, subject, raised) for rule in _RULES)
    finally:
        subject.close()
    ids = tuple(spec.id for spec in specs)
    return ConformanceReport(environment=subject.spec.name, tasks=ids, findings=findings)


def _apply(rule: Callable[[Subject], str], subject: Subject, raised: dict[str, str]) -> Finding:
    """`raised` has the rule in which each error has come up so far."""
    name = rule.__name__
    try:
        return Finding(rule=name, status="passed", detail=rule(subject))
    except (NotTestableError, MissingDependencyError) as reason:
        return Finding(rule=name, status="not testable", detail=str(reason))
    except ViolationError as violation:
        return Finding(rule=name, status="failed", detail=str(violation), fix=violation.fix)
    except Exception as error:
        subject.close()  # it may be half way through a call, so the next rule gets a new one
        place = where_raised(error, subject.factory)
        first = raised.setdefault(f"{type(error)} {place}", name)
        if first != name:
            return Finding(rule=name, status="not testable", detail=f"Fix {first} first.")
        detail, fix = f"{type(error).__name__}: {error}", f"Start at {place}."
        return Finding(rule=name, status="failed", detail=detail, fix=fix)
