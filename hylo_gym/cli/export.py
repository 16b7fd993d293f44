"""Write a recording as a Minari or a LeRobot dataset."""

import argparse

from hylo_gym.cli.replay import add_recording, replay_arguments
from hylo_gym.cli.terminal import with_progress
from hylo_gym.datasets.exports.lerobot import to_lerobot
from hylo_gym.datasets.exports.minari import to_minari


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument("--privileged", action="store_true", help="add the privileged state")
    into = parser.add_mutually_exclusive_group(required=True)
    into.add_argument("--minari", metavar="DATASET_ID", help="such as pick/expert-v0")
    into.add_argument("--lerobot", metavar="FOLDER", help="a new folder")
    parser.epilog = """For images, add such as --keywords '{"cameras": {"front": [96, 96]}}'."""


def run(options: argparse.Namespace) -> int:
    export = to_lerobot if options.minari is None else to_minari
    paths, arguments = (
        (options.recording, options.minari or options.lerobot or ""),
        replay_arguments(options, "privileged"),
    )
    folder = with_progress("Exporting", lambda show: export(*paths, progress=show, **arguments))
    print(f"Saved to {folder}")
    return 0
