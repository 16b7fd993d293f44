"""Running a policy on a list of episodes, for `eval`, `record` and `play`."""

import argparse
import re
from collections.abc import Callable
from typing import Any

from hylo_core.batch.seeds import SPLIT_BASES
from hylo_gym.cli.arguments import (
    add_environment,
    add_keywords,
    add_tasks,
    add_wrappers,
    positive_integer,
    refuse_keywords,
    with_keywords,
    wrappers_of,
)
from hylo_gym.cli.reports import print_report
from hylo_gym.cli.terminal import with_progress
from hylo_gym.rollouts.job import Job
from hylo_gym.rollouts.report import NotSavedError, Report


def add_job(
    parser: argparse.ArgumentParser, episodes: int, split: str, is_batched: bool = True
) -> None:
    add_environment(parser)
    parser.add_argument(
        "--policy",
        required=is_batched,
        help="expert, random, idle, a run's folder, a model.zip, module:attr, "
        "openpi+ws://HOST:PORT or vlaeval+ws://HOST:PORT",
    )
    parser.add_argument(
        "--episodes",
        type=positive_integer,
        default=episodes,
        help="of each task; default: %(default)s",
    )
    parser.add_argument("--split", choices=SPLIT_BASES, default=split, help="default: %(default)s")
    add_tasks(parser)
    parser.add_argument(
        "--replan", type=positive_integer, metavar="K", help="run K actions of each chunk"
    )
    if is_batched:
        parser.add_argument(
            "--num-envs", type=positive_integer, metavar="N", help="default: its recipe's"
        )
        parser.add_argument(
            "--shard", type=_shard, default=(1, 1), metavar="I/N", help="play part I, from 1, of N"
        )
        parser.add_argument(
            "--job-name",
            metavar="NAME",
            help="vouch that parts of this name ran the same code, to resume or merge them",
        )
    add_wrappers(parser)
    add_keywords(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def _shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected such as 2/8, not {text}")
    return int(match[1]), int(match[2])


def run_job(title: str, function: Callable[..., Report], options: Any, *names: str) -> Report:
    """Call `function` with the options of `add_job`, and those `names`, and print its report."""
    refuse_keywords(options.keywords, function, Job)
    shared = "split", "tasks", "replan", "num_envs", "shard", "job_name"
    arguments = with_keywords(options, *shared, *names) | {"wrappers": wrappers_of(options)}
    job = options.environment, options.policy, options.episodes
    try:
        report = with_progress(title, lambda show: function(*job, progress=show, **arguments))
    except NotSavedError as error:
        print_report(error.report, options.json)
        raise
    print_report(report, options.json)
    return report
