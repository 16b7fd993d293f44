"""Run a recording again, say where and why it differs, and film it through any camera."""

import argparse
import json
from collections.abc import Callable
from typing import Any

from hylo_core import RecordingError
from hylo_gym.cli.episodes import add_picture, add_recording, replay_arguments
from hylo_gym.cli.terminal import with_progress
from hylo_gym.recording.replaying import Replay

_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    add_picture(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    arguments = replay_arguments(options, "video", "camera", "size")
    replay, differences = Replay(options.recording, strict=False, **arguments), []

    if not len(replay):
        raise RecordingError(f"{options.recording} has no such episode to replay.")

    def compare(show: Callable[..., None]) -> None:
        for done, each in enumerate(replay, 1):
            if each.difference:
                differences.append((each.task.spec.id, each.task.episode_index, each.difference))
            show(done, len(replay))

    with_progress("Replaying", compare)
    if options.json:
        listed: list[dict[str, Any]] = [
            {"task": task, "episode": number, **how._asdict()} for task, number, how in differences
        ]
        print(json.dumps({"episodes": len(replay), "differences": listed}))
    else:
        for task, number, how in differences[:_SHOWN]:
            print(f"Episode {number} of {task}: {how}")
        print(f"{len(replay) - len(differences)} of {len(replay)} episodes replay exactly.")
    return 1 if differences else 0
