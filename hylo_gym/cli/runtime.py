"""Install, adopt, list and remove the virtualenvs in which other simulators run."""

import argparse
import json
from pathlib import Path

from hylo_gym.cli.terminal import console, print_table, sigterm_as_ctrl_c
from hylo_gym.runtimes import managing
from hylo_gym.runtimes.recipes import RECIPES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    install = actions.add_parser("install", help="build a pinned virtualenv with uv")
    install.add_argument("name", metavar="NAME", help=", ".join(RECIPES))
    add = actions.add_parser("add", help="adopt a virtualenv of your own")
    add.add_argument("name", metavar="NAME", help="the simulator's, or any for runtime=NAME")
    add.add_argument("--python", required=True, metavar="PATH", help="or the virtualenv's folder")
    for each in (install, add):
        each.add_argument("--assets", type=Path, metavar="FOLDER", help="your own LIBERO meshes")
        each.add_argument(
            "--variable",
            type=_assignment,
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="an environment variable for the simulator; may be repeated",
        )
    listing = actions.add_parser("list", help="show the runtimes")
    listing.add_argument("--json", action="store_true", help="print JSON")
    remove = actions.add_parser("remove", help="forget one, and delete it unless it is yours")
    remove.add_argument("name", metavar="NAME")
    for each, act in ((install, _install), (add, _add), (listing, _list), (remove, _remove)):
        each.set_defaults(act=act)


def run(options: argparse.Namespace) -> int:
    options.act(options)
    return 0


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text}")
    return name, value


def _variables(options: argparse.Namespace) -> dict[str, str]:
    assets = managing.assets_variable(options.name, options.assets) if options.assets else {}
    return dict(options.variable) | assets


def _install(options: argparse.Namespace) -> None:
    with sigterm_as_ctrl_c():
        runtime = managing.install(options.name, _variables(options), console(stderr=True).print)
    print(f"Installed {options.name}: {runtime.python}")


def _add(options: argparse.Namespace) -> None:
    runtime = managing.add(options.name, options.python, _variables(options))
    print(f"Added {options.name}: {runtime.python}")


def _remove(options: argparse.Namespace) -> None:
    managing.remove(options.name)
    print(f"Removed {options.name}")


def _list(options: argparse.Namespace) -> None:
    headings, rows = managing.Status._fields, managing.statuses()
    if options.json:
        print(json.dumps([dict(zip(headings, row, strict=True)) for row in rows], indent=2))
    else:
        print_table(headings, rows)
