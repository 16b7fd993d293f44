"""Write a recording as a Minari or a LeRobot dataset, or a run's policy as ONNX."""

import argparse

from hylo_core import ConfigError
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
    into.add_argument("--onnx", metavar="FILE", help="for a run's folder, in place of a recording")
    parser.epilog = """For images, add such as --keywords '{"cameras": {"front": [96, 96]}}'."""


def run(options: argparse.Namespace) -> int:
    if options.onnx:
        if options.keywords or options.privileged:
            raise ConfigError(
                "A run's policy is written as it is, so --onnx takes no other option."
            )
        from hylo_gym.sb3 import to_onnx  # which imports torch

        print(f"Saved to {to_onnx(options.recording, options.onnx)}")
        return 0
    export = to_lerobot if options.minari is None else to_minari
    paths, arguments = (
        (options.recording, options.minari or options.lerobot or ""),
        replay_arguments(options, "privileged"),
    )
    folder = with_progress("Exporting", lambda show: export(*paths, progress=show, **arguments))
    print(f"Saved to {folder}")
    return 0
