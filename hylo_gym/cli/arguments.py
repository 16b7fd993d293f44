"""The arguments that several subcommands take."""

import argparse
import contextlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hylo_core import ConfigError
from hylo_core.batch.signatures import signature_of
from hylo_gym.config import KEYWORDS
from hylo_gym.viewing.screen import DEFAULT_SIZE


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
        help=f"""such as '{{"threads": 1}}': the env's own, or {", ".join(KEYWORDS)}""",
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


def refuse_keywords(keywords: Iterable[str], *functions: Callable[..., Any]) -> None:
    """`--keywords` is for the env, and `functions` would take these as their own arguments."""
    own = {name for function in functions for name in signature_of(function).parameters}
    if clashes := sorted(own.intersection(keywords)):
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


def with_keywords(options: Any, *names: str) -> dict[str, Any]:
    """Return the env's keywords, and those of the options `names` that were given."""
    given = {name: getattr(options, name, None) for name in names}
    return options.keywords | {name: value for name, value in given.items() if value is not None}


def add_picture(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--video", type=Path, metavar="FILE.mp4", help="save the episodes here")
    parser.add_argument("--camera", help="default: the env's first")
    parser.add_argument(
        "--size", type=positive_integer, metavar="PIXELS", help=f"default: {DEFAULT_SIZE}"
    )
