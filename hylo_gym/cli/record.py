"""Store a policy's episodes: what it saw and did, and the states that it went through."""

import argparse
from pathlib import Path

from hylo_gym.cli.jobs import add_job, run_job
from hylo_gym.datasets.recording import record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job(parser, episodes=100, split="train")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="a new file, or one to resume or extend",
    )


def run(options: argparse.Namespace) -> int:
    return 1 if run_job("Recording", record, options, "out").unfinished else 0
