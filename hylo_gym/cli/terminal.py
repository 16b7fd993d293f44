"""Tables and progress bars."""

import contextlib
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

_LONGEST_NAME = 48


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


def with_progress[T](title: str, work: Callable[[Callable[..., None]], T]) -> T:
    quiet = contextlib.redirect_stdout(sys.stderr)  # a policy's prints would spoil the JSON
    with sigterm_as_ctrl_c(), progress_bar(title) as show, quiet:
        return work(show)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    cells = [list(map(str, row)) for row in rows]
    # A name stays on one line, to be copied, unless it would crowd out the other columns.
    names_fit = all(len(row[0]) <= _LONGEST_NAME for row in cells)
    for index, heading in enumerate(headings):
        table.add_column(heading, overflow="fold", no_wrap=index == 0 and names_fit)
    for row in cells:
        table.add_row(*row)
    console().print(table, "")
