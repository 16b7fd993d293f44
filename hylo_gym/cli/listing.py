"""List the registered environments."""

import argparse
import json

import gymnasium as gym

from hylo_gym.cli.terminal import print_table
from hylo_gym.registry import entries


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    headings = ("id", "name", "task", "horizon")
    rows = [
        (id_, entry.name, entry.task, gym.spec(id_).max_episode_steps)
        for id_, entry in entries.ids.items()
    ]
    if options.json:
        print(json.dumps([dict(zip(headings, row, strict=True)) for row in rows], indent=2))
    else:
        print_table(headings, rows)
    return 0
