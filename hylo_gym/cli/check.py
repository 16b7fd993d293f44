"""Test an environment against the specification, and say how to fix what fails."""

import argparse
import contextlib
import json
import sys

import hylo_core
import hylo_gym
from hylo_core import CapabilityError
from hylo_gym.cli.terminal import add_environment
from hylo_gym.policies import Policy
from hylo_gym.registry import resolve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_environment(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    with contextlib.redirect_stdout(sys.stderr):  # an environment's prints would spoil the JSON
        entry = resolve(options.environment)
        keywords = dict(entry.keywords)
        keywords.pop("terminate_on_success", None)  # the episode rules take it, not the factory
        policy = _experts(options.environment)
        report = hylo_core.conformance.check(entry.factory, policy=policy, **keywords)
    print(
        json.dumps({"ok": report.ok, **report.model_dump()}, indent=2) if options.json else report
    )
    return 0 if report.ok else 1


def _experts(name: str) -> dict[str, Policy]:
    experts: dict[str, Policy] = {}
    for task in hylo_gym.tasks(name):
        with contextlib.suppress(CapabilityError):  # it has none
            experts[task.id] = hylo_gym.expert(name, task)
    return experts
