"""The `hylo-gym` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import sys
from collections.abc import Sequence

import hylo_gym
from hylo_core import HyloError
from hylo_gym.cli import (
    check,
    describe,
    doctor,
    evaluate,
    export,
    listing,
    merge,
    play,
    record,
    replay,
    runtime,
    serve,
    train,
    upgrade,
)

_COMMANDS = {
    "list": listing,
    "describe": describe,
    "train": train,
    "eval": evaluate,
    "merge": merge,
    "play": play,
    "record": record,
    "replay": replay,
    "export": export,
    "upgrade": upgrade,
    "check": check,
    "serve": serve,
    "runtime": runtime,
    "doctor": doctor,
}
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="hylo-gym", description="Robot-learning environments.")
    parser.add_argument("--version", action="version", version=f"hylo-gym {hylo_gym.__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    options = parser.parse_args(arguments)
    sys.path.append("")  # so that `module:attr` finds a module in the working directory
    if isinstance(sys.stdout, io.TextIOWrapper):  # a result is shown, whatever is in a task's id
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(options.run(options))
    except (HyloError, OSError) as error:
        print(f"hylo-gym: {error}", file=sys.stderr)
        return 1
    except MemoryError as error:
        print(
            f"hylo-gym: Out of memory. {error} Use fewer slots or smaller images.", file=sys.stderr
        )
        return 1
    except KeyboardInterrupt as advice:
        print(f"hylo-gym: interrupted. {advice}".rstrip(), file=sys.stderr)
        return INTERRUPTED
