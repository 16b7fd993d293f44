"""Watch a policy, live or as a video, with each reward term plotted beside it."""

import argparse

from hylo_gym.cli.arguments import add_picture
from hylo_gym.cli.jobs import add_job, run_job
from hylo_gym.viewing.playing import play


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job(parser, episodes=5, split="heldout", is_batched=False)
    add_picture(parser)
    parser.epilog = (
        "The default policy is the expert, or else random. In the window, Space pauses, C changes "
        "the camera, and Escape closes."
    )


def run(options: argparse.Namespace) -> int:
    run_job("Playing", play, options, "video", "camera", "size")
    return 0
