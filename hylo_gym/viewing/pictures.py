"""A still picture of an env's first episode, through each of its cameras."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core import CapabilityError, ConfigError, TaskArray
from hylo_core.batch.factories import Factory
from hylo_core.formats.files import replacing
from hylo_core.protocol.errors import require
from hylo_gym.registry.entries import configure

_SIDE = 480  # pixels


def save_picture(id: Factory, path: Path, /, **keywords: Any) -> None:
    if path.suffix.lower() != ".png":
        raise ConfigError(f"A picture is saved as PNG, so name it {path.with_suffix('.png')}.")
    image, config = require("PIL.Image", "video"), configure(id, keywords)
    with contextlib.closing(config.open(1)) as batch:
        if not (cameras := batch.details().camera_names):
            raise CapabilityError(f"{batch.spec().name} has no camera to take a picture with.")
        task = config.chosen_task(config.tasks(batch)).with_params(**config.changed_params())
        batch.reset_batch(TaskArray.from_split(task, "train", np.zeros(1, int)))
        frames = [batch.render_batch(name, width=_SIDE, height=_SIDE)[0] for name in cameras]
    with replacing(path) as partial:
        image.fromarray(np.hstack(frames)).save(partial, "PNG")
