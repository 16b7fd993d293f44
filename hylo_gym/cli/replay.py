"""Read a recording, film it through any camera, or check it against a simulation."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hylo_core import RecordingError
from hylo_gym.cli.arguments import (
    add_keywords,
    add_picture,
    positive_integer,
    refuse_keywords,
    with_keywords,
)
from hylo_gym.cli.terminal import with_progress
from hylo_gym.datasets.replaying import Replay
from hylo_gym.rollouts.episode_table import OUTCOMES

_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    add_picture(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="FILE", help="from `hylo-gym record`")
    parser.add_argument("--env", dest="id", metavar="ID", help="default: the one that it names")
    parser.add_argument(
        "--trust", action="store_true", help="let the file name code to import, or files to open"
    )
    add_keywords(parser)


def add_recording(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--episodes", type=positive_integer, help="only the first so many")
    parser.add_argument(
        "--only",
        dest="outcomes",
        choices=OUTCOMES,
        help="only the episodes that ended so",
    )
    parser.add_argument("--partial", action="store_true", help="read an unfinished file or a shard")
    parser.add_argument(
        "--check", action="store_true", help="simulate the actions again, and compare"
    )


def replay_arguments(options: Any, *names: str) -> dict[str, Any]:
    refuse_keywords(options.keywords.keys() - {"reward_weights"}, Replay)
    return with_keywords(options, "id", "episodes", "outcomes", "partial", "check", "trust", *names)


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
    stored, planned = replay.file.count, replay.file.origin.plan.total
    if options.json:
        listed: list[dict[str, Any]] = [
            {"task": task, "episode": number, **how._asdict()} for task, number, how in differences
        ]
        facts = {"episodes": len(replay), "is_complete": stored == planned}
        print(json.dumps(facts | {"differences": listed if replay.simulates else None}))
        return 1 if differences else 0
    for task, number, how in differences[:_SHOWN]:
        print(f"Episode {number} of {task}: {how}")
    if replay.simulates:
        print(f"{len(replay) - len(differences)} of {len(replay)} episodes replay exactly.")
    else:
        print(f"{len(replay)} of {len(replay)} episodes are whole.")
    if options.video:
        print(f"Saved the video to {options.video}")
    if stored < planned:
        print(f"This is a part: the file has {stored} of {planned} episodes.")
    return 1 if differences else 0
