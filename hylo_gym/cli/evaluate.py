"""Evaluate a policy on a fixed list of episodes, and report its success with an interval."""

import argparse
import contextlib
import re
import sys
from pathlib import Path

from hylo_core.seeds import SPLIT_BASES
from hylo_gym.cli.terminal import (
    add_environment,
    add_keywords,
    positive_integer,
    print_table,
    progress_bar,
    refuse_keywords,
    sigterm_as_ctrl_c,
)
from hylo_gym.evaluation.evaluating import evaluate
from hylo_gym.evaluation.report import Report, Score


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_environment(parser)
    parser.add_argument(
        "--policy",
        required=True,
        help="expert, random, idle, a run's folder, a model.zip, module:attr, "
        "openpi+ws://HOST:PORT or vlaeval+ws://HOST:PORT",
    )
    parser.add_argument(
        "--episodes", type=positive_integer, default=100, help="of each task; default: 100"
    )
    parser.add_argument("--split", choices=SPLIT_BASES, default="heldout", help="default: heldout")
    parser.add_argument(
        "--tasks", metavar="FILE", help="a task file, or all; default: the id's task"
    )
    parser.add_argument(
        "--num-envs", type=positive_integer, metavar="N", help="default: its recipe's"
    )
    parser.add_argument(
        "--replan", type=positive_integer, metavar="K", help="run K actions of each chunk"
    )
    parser.add_argument(
        "--shard", type=_shard, default=(1, 1), metavar="I/N", help="play part I, from 1, of N"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="save here as it goes, or resume from here"
    )
    add_keywords(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def _shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected such as 2/8, not {text}")
    return int(match[1]), int(match[2])


def run(options: argparse.Namespace) -> int:
    refuse_keywords(options.keywords, evaluate)
    names = ("split", "num_envs", "tasks", "replan", "shard", "out")
    arguments = {**options.keywords, **{name: getattr(options, name) for name in names}}
    quiet = contextlib.redirect_stdout(sys.stderr)  # a policy's prints would spoil the JSON
    with sigterm_as_ctrl_c(), progress_bar("Evaluating") as show, quiet:
        report = evaluate(
            options.environment, options.policy, options.episodes, progress=show, **arguments
        )
    print_report(report, options.json)
    return 0 if report.counted else 1


def print_report(report: Report, as_json: bool) -> None:
    if as_json:
        print(report.model_dump_json())
        return
    scores = [*report.tasks.items(), *[("overall", report)] * (len(report.tasks) > 1)]
    headings = ("task", "success", "95% interval", "solved", "return", "length", "sim errors")
    print_table(headings, ((name, *_cells(score)) for name, score in scores))
    plan = report.plan
    print(f"Split {plan.split}, fingerprint {plan.fingerprint}. Simulator errors aren't counted.")
    if not report.is_complete:
        total = len(plan.tasks) * plan.episodes_per_task
        print(f"This is a part: {len(report.episodes)} of {total} episodes.")


def _cells(score: Score) -> tuple[object, ...]:
    if not score.interval:
        return "", "", "0 of 0", "", "", score.sim_errors
    return (
        f"{score.success_rate:.1%}",
        "{:.1%} to {:.1%}".format(*score.interval),
        f"{score.successes} of {score.counted}",
        f"{score.mean_return:.4g}",
        f"{score.mean_length:.1f}",
        score.sim_errors,
    )
