"""Test an environment against the specification, and say how to fix what fails."""

import argparse
import contextlib
import json
import sys

import hylo_core
from hylo_gym.cli.arguments import add_environment, add_keywords
from hylo_gym.policies.experts import expert_for, expert_of
from hylo_gym.registry.entries import configure
from hylo_wrappers.task_files import choose_tasks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_environment(parser)
    parser.add_argument("--tasks", metavar="FILE", help="a task file; default: all the env's own")
    add_keywords(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    with contextlib.redirect_stdout(sys.stderr):  # an environment's prints would spoil the JSON
        config = configure(options.environment, options.keywords)
        config.refuse_gymnasium_keywords("The conformance kit", but=("params", "reward_weights"))
        config.refuse("The conformance kit chooses its own horizons", "max_episode_steps")
        chosen = choose_tasks(options.tasks or "all", config.tasks(), "train", lambda task: None)
        tasks = [task.with_params(**config.changed_params()) for task in chosen]
        factory, keywords = config.entry.factory, config.factory_keywords()
        experts = {task.id: expert_for(config, task) for task in tasks if expert_of(config.entry)}
        if config.placement.is_elsewhere:
            factory, keywords = config.open, {}
        report = hylo_core.conformance.check(factory, tasks, policy=experts, **keywords)
    print(
        json.dumps({"ok": report.ok, **report.model_dump()}, indent=2) if options.json else report
    )
    return 0 if report.ok else 1
