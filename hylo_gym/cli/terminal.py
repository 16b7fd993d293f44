"""What the subcommands share: argument types, and tables."""

import argparse
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table


def add_environment(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "environment",
        metavar="ID",
        help="an id or name from `hylo-gym list`, or module:Id, module:attr or file.py:Class",
    )


def positive_integer(text: str) -> int:
    """Read a count as people type it: 200000, 200_000 or 2e5."""
    value = float(text)
    if not value.is_integer() or value < 1:
        raise ValueError(text)
    return int(value)


def console(stderr: bool = False) -> Console:
    """Return a console that prints users' text as it is, never as markup."""
    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = 240  # a pipe gets whole lines
    return screen


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, overflow="fold", no_wrap=index == 0)
    for row in rows:
        table.add_row(*map(str, row))
    console().print(table, "")
