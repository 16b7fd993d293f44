"""The episodes that an export takes."""

import os
from typing import Any

from hylo_core import RecordingError
from hylo_gym.datasets.replaying import Replay

_EXPORTED = ("success", "failure", "unjudged")  # a simulator error's last step never happened


def episodes_to_export(path: str | os.PathLike[str], keywords: dict[str, Any]) -> Replay:
    replay = Replay(path, **{"outcomes": _EXPORTED, **keywords})
    if not len(replay):
        raise RecordingError(f"{path} has no episode to export.")
    return replay
