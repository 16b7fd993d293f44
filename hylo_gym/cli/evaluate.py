"""Evaluate a policy on a fixed list of episodes, and report its success with an interval."""

import argparse
from pathlib import Path

from hylo_gym.cli.arguments import positive_integer
from hylo_gym.cli.jobs import add_job, run_job
from hylo_gym.evaluation.evaluating import evaluate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job(parser, episodes=100, split="heldout")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="save here as it goes, or resume from here"
    )
    parser.add_argument(
        "--video", type=Path, metavar="FOLDER", help="save videos here, the failures first"
    )
    parser.add_argument("--videos", type=positive_integer, metavar="N", help="default: 10")


def run(options: argparse.Namespace) -> int:
    report = run_job("Evaluating", evaluate, options, "out", "video", "videos")
    return 1 if report.unfinished else 0
