"""Rewrite a recording of format 1, which holds only actions, as one that opens anywhere."""

import argparse
from pathlib import Path

from hylo_gym.cli.arguments import refuse_keywords, with_keywords
from hylo_gym.cli.replay import add_source
from hylo_gym.cli.terminal import with_progress
from hylo_gym.datasets.upgrading import upgrade


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new file")
    parser.add_argument(
        "--inexact", action="store_true", help="accept episodes that differ, if they end alike"
    )


def run(options: argparse.Namespace) -> int:
    refuse_keywords(options.keywords, upgrade)
    paths, arguments = (
        (options.recording, options.out),
        with_keywords(options, "id", "inexact", "trust"),
    )
    differed = with_progress("Upgrading", lambda show: upgrade(*paths, progress=show, **arguments))
    if differed:
        print(f"{differed} episodes differ from the recording, and end alike.")
    print(f"Saved to {options.out}")
    return 0
