"""The arguments that several subcommands take."""

import argparse
import ast
import contextlib
import functools
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hylo_core import ConfigError
from hylo_core.batch.factories import load
from hylo_core.batch.signatures import signature_of
from hylo_gym.config import KEYWORDS
from hylo_gym.viewing.screen import DEFAULT_SIZE
from hylo_wrappers.history import History

_WITH_OWN_OPTION = {
    "robot": "a MuJoCo Menagerie name, or an MJCF or URDF file",
    "gripper": "the same, for a hand to attach to a bare arm",
    "runtime": "run the environment in a named runtime, or under another interpreter",
}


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
        type=json_object,
        action=_Keywords,
        metavar="JSON",
        help=f"""such as '{{"threads": 1}}': the env's own, or {", ".join(KEYWORDS)}""",
    )
    for name, example in (("params", "mass=0.5,2 friction=2"), ("reward_weights", "time=0")):
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            dest=name,
            type=name_and_value,
            nargs="+",
            action=_NamedValues,
            metavar="NAME=VALUE",
            help=f"change these in every task, as in {example}",
        )
    for name, help in _WITH_OWN_OPTION.items():
        parser.add_argument(f"--{name}", type=_under(name), action=_Keywords, help=help)


def _under(name: str) -> Callable[[str], dict[str, str]]:
    return lambda text: {name: text}


class _Keywords(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        namespace.keywords = {**namespace.keywords, **values}


class _NamedValues(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        earlier = namespace.keywords.get(self.dest) or {}
        namespace.keywords = {**namespace.keywords, self.dest: {**earlier, **dict(values)}}


def name_and_value(text: str) -> tuple[str, Any]:
    """Read `name=value`, where the value is JSON, a list such as 0.5,2, or plain text."""
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text}")
    with contextlib.suppress(ValueError):
        return name, json.loads(value)
    with contextlib.suppress(ValueError, SyntaxError):  # as Python writes them: .5, False, (64, 64)
        read = ast.literal_eval(value)
        return name, list(read) if isinstance(read, tuple) else read
    return name, value


def add_wrappers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wrappers", nargs="+", default=[], metavar="MODULE:ATTR", help="innermost first"
    )
    parser.add_argument(
        "--history", type=positive_integer, metavar="K", help="observe the last K steps at once"
    )


def wrappers_of(options: argparse.Namespace) -> list[Callable[..., Any]]:
    history = [functools.partial(History, steps=options.history)] if options.history else []
    return [*map(load, options.wrappers), *history]


def refuse_keywords(keywords: Iterable[str], *functions: Callable[..., Any]) -> None:
    """`--keywords` is for the env, and `functions` would take these as their own arguments."""
    own = {name for function in functions for name in signature_of(function).parameters}
    if clashes := sorted(own.intersection(keywords)):
        raise ConfigError(f"--keywords is for the env, so not for {clashes[0]}. See --help.")


def json_object(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(text), dict):
            return value
    raise argparse.ArgumentTypeError(
        f"""expected a JSON object, as in '{{"name": 1}}', not {text}"""
    )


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
    parser.add_argument("--camera", help="default: the env's showcase, or else its first")
    parser.add_argument(
        "--size", type=positive_integer, metavar="PIXELS", help=f"default: {DEFAULT_SIZE}"
    )
