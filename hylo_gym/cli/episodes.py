"""What the commands that run a policy, or a recording, share: arguments, and the report."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hylo_core.seeds import SPLIT_BASES
from hylo_gym.cli.terminal import (
    add_environment,
    add_keywords,
    add_tasks,
    positive_integer,
    print_table,
    refuse_keywords,
    with_progress,
)
from hylo_gym.evaluation.job import Job
from hylo_gym.evaluation.report import Report, Score
from hylo_gym.recording.replaying import Replay
from hylo_gym.viewing.screen import DEFAULT_SIZE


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
    add_keywords(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def _shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)):
        raise argparse.ArgumentTypeError(f"expected such as 2/8, not {text}")
    return int(match[1]), int(match[2])


def run_job(title: str, function: Callable[..., Report], options: Any, *names: str) -> Report:
    """Call `function` with the options of `add_job`, and those `names`, and print its report."""
    refuse_keywords(options.keywords, function, Job)
    arguments = _chosen(options, "split", "tasks", "replan", "num_envs", "shard", *names)
    job = options.environment, options.policy, options.episodes
    report = with_progress(title, lambda show: function(*job, progress=show, **arguments))
    print_report(report, options.json)
    return report


def _chosen(options: Any, *names: str) -> dict[str, Any]:
    given = {name: getattr(options, name, None) for name in names}
    return options.keywords | {name: value for name, value in given.items() if value is not None}


def add_picture(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--video", type=Path, metavar="FILE.mp4", help="save the episodes here")
    parser.add_argument("--camera", help="default: the env's first")
    parser.add_argument(
        "--size", type=positive_integer, metavar="PIXELS", help=f"default: {DEFAULT_SIZE}"
    )


def add_recording(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="FILE", help="from `hylo-gym record`")
    parser.add_argument("--env", dest="id", metavar="ID", help="default: the one that it names")
    parser.add_argument("--episodes", type=positive_integer, help="only the first so many")
    parser.add_argument(
        "--only",
        dest="outcomes",
        choices=("success", "failure", "sim_error"),
        help="only the episodes that ended so",
    )
    parser.add_argument(
        "--trust", action="store_true", help="let the file name code to import, or files to open"
    )
    add_keywords(parser)


def replay_arguments(options: Any, *names: str) -> dict[str, Any]:
    refuse_keywords(options.keywords, Replay)
    return _chosen(options, "id", "episodes", "outcomes", "trust", *names)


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
