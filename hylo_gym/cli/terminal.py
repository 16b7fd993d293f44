"""What the subcommands share: argument types, and tables."""

import argparse
import contextlib
import inspect
import json
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table

from hylo_core import ConfigError

T = TypeVar("T")


def add_environment(parser: Any, **options: Any) -> None:
    parser.add_argument(
        "environment",
        metavar="ID",
        help="an id or name from `hylo-gym list`, or module:Id, module:attr or file.py:Class",
        **options,
    )


def add_tasks(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tasks", metavar="FILE", help="a task file, or all; default: the id's task"
    )


def add_keywords(parser: argparse.ArgumentParser) -> None:
    """Gather the environment's keywords in `options.keywords`."""
    parser.set_defaults(keywords={})
    parser.add_argument(
        "--keywords",
        type=_json_object,
        action=_Keywords,
        metavar="JSON",
        help="""for the environment, such as '{"threads": 1}'""",
    )
    parser.add_argument(
        "--runtime",
        type=lambda runtime: {"runtime": runtime},
        action=_Keywords,
        metavar="RUNTIME",
        help="run the environment in a named runtime, or under another interpreter",
    )


class _Keywords(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        namespace.keywords = {**namespace.keywords, **values}


def refuse_keywords(keywords: dict[str, Any], *functions: Callable[..., Any]) -> None:
    """`--keywords` is for the env, and `functions` would take these as their own arguments."""
    own = {name for function in functions for name in inspect.signature(function).parameters}
    if clashes := sorted(keywords.keys() & own):
        raise ConfigError(f"--keywords is for the env, so not for {clashes[0]}. See --help.")


def _json_object(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(text), dict):
            return value
    raise argparse.ArgumentTypeError(f"""expected JSON such as '{{"threads": 1}}', not {text}""")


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


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yield a function of the work that is done, the total, and optionally a note."""
    from rich import progress  # `list` must start quickly

    with progress.Progress(
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,} {task.fields[note]}"),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console(stderr=True),
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("", total=None, visible=False, note="")
        yield lambda done, total, note="episodes": bar.update(
            task, completed=done, total=total, note=note, visible=True
        )


@contextlib.contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """A cluster stops a job with SIGTERM, which would otherwise skip all saving and cleaning up."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def with_progress(title: str, work: Callable[[Callable[..., None]], T]) -> T:
    quiet = contextlib.redirect_stdout(sys.stderr)  # a policy's prints would spoil the JSON
    with sigterm_as_ctrl_c(), progress_bar(title) as show, quiet:
        return work(show)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, overflow="fold", no_wrap=index == 0)
    for row in rows:
        table.add_row(*map(str, row))
    console().print(table, "")
