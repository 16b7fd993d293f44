"""Test an environment against the specification, and say how to fix what fails."""

import argparse
import contextlib
import json
import sys
from typing import Any

import hylo_core
import hylo_gym
from hylo_core import CapabilityError, TaskSpec
from hylo_core.remote.placement import Placement
from hylo_gym.cli.arguments import add_environment, add_keywords
from hylo_gym.native import open_batch
from hylo_gym.policies import Policy
from hylo_gym.registry import resolve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_environment(parser)
    add_keywords(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    with contextlib.redirect_stdout(sys.stderr):  # an environment's prints would spoil the JSON
        entry = resolve(options.environment)
        keywords = {**entry.keywords, **options.keywords}
        keywords.pop("terminate_on_success", None)  # the episode rules take it, not the factory
        tasks = hylo_gym.tasks(options.environment, **keywords)
        policy = _experts(options.environment, tasks, keywords)
        factory, (placement, own) = entry.factory, Placement.split(keywords)
        if placement.is_elsewhere:
            factory, own = lambda batch_size: open_batch(entry.factory, batch_size, **keywords), {}
        report = hylo_core.conformance.check(factory, tasks, policy=policy, **own)
    print(
        json.dumps({"ok": report.ok, **report.model_dump()}, indent=2) if options.json else report
    )
    return 0 if report.ok else 1


def _experts(name: str, tasks: list[TaskSpec], keywords: dict[str, Any]) -> dict[str, Policy]:
    experts: dict[str, Policy] = {}
    for task in tasks:
        with contextlib.suppress(CapabilityError):  # it has none
            experts[task.id] = hylo_gym.expert(name, task, **keywords)
    return experts
