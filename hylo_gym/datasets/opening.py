"""Opening a recording of either format, and an env that fits it."""

import os
from pathlib import Path

import numpy as np

from hylo_core import Episodes, Layout, RecordingError
from hylo_core.protocol.state_keys import without_calibration
from hylo_gym.config import EnvConfig
from hylo_gym.datasets.database import Database, is_database
from hylo_gym.datasets.digests import Digests
from hylo_gym.datasets.format1 import Format1File

type RecordingFile = Database | Format1File


def open_recording(path: str | os.PathLike[str]) -> RecordingFile:
    return Database(Path(path)) if is_database(Path(path)) else Format1File(Path(path))


def open_env(file: RecordingFile, config: EnvConfig, slots: int) -> Episodes:
    if isinstance(file, Database):
        spec = file.contents.spec
        then = Digests(Layout(without_calibration(spec)), np.float32).names, spec.action.shape
    else:
        then = file.digest_names, file.action_shape
    batch = config.open(slots)
    now = (
        Digests(Layout(without_calibration(batch.spec())), np.float32).names,
        batch.spec().action.shape,
    )
    if now != then:
        batch.close()
        raise RecordingError(
            f"The recording has the state keys {then[0][:-2]} and actions of shape {then[1]}, "
            f"and this env has {now[0][:-2]} and {now[1]}."
        )
    return batch
