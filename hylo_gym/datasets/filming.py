"""Stored episodes as the frames that `play` would have shown."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from hylo_core import TaskInstance
from hylo_core.protocol.contracts import image_specs
from hylo_core.protocol.errors import require
from hylo_gym.datasets.header import IMAGE, SNAPSHOT, STATE
from hylo_gym.datasets.stage import Stage
from hylo_gym.datasets.stored import SUCCESS, StoredEpisode
from hylo_gym.datasets.trajectory import paid_by_term
from hylo_gym.viewing.screen import Screen, choose_camera


def film(
    stored: StoredEpisode,
    task: TaskInstance,
    screen: Screen,
    camera: str | None,
    open_stage: Callable[[], Stage],
    weights: Mapping[str, float] = {},
) -> None:
    rewards, terms = stored["reward"][1:], paid_by_term(stored, task, weights)
    paid = {"reward": np.sum([*terms.values()], axis=0) if weights else rewards, **terms}
    success, length = stored["ending"] & SUCCESS, stored.episode.length
    screen.begin(task, stored.instruction)
    for step, picture in enumerate(_pictures(stored, camera, screen.side, open_stage)):
        if step:
            ended_by = (stored.reason or "out of time") if step == length else ""
            screen.add(
                {name: rows[step - 1] for name, rows in paid.items()}, success[step], ended_by
            )
        screen.show(picture)


def _pictures(
    stored: StoredEpisode, camera: str | None, side: int, open_stage: Callable[[], Stage]
) -> Iterator[np.ndarray | None]:
    contents = stored.contents
    spec, images = contents.spec, image_specs(contents.spec, contents.details)
    kept = [name for name in contents.names_under(IMAGE) if images[name].is_rgb]
    has_states = bool(contents.names_under(STATE)) or SNAPSHOT in contents.blobs
    can_draw = spec.capabilities.render and (has_states or spec.capabilities.seedable)
    if not can_draw or (not has_states and kept and camera in (None, *kept)):
        if camera := choose_camera(camera, kept):
            yield from (_padded(frame, side) for frame in stored.images(camera))
            return
    elif camera := choose_camera(camera, (stage := open_stage()).batch.cameras()):
        for _ in stage.visit(stored):
            yield stage.batch.render_batch(camera, width=side, height=side)[0]
        return
    yield from [None] * (stored.episode.length + 1)


def _padded(frame: np.ndarray, side: int) -> np.ndarray:
    image = require("PIL.Image", "video").fromarray(frame)
    return np.asarray(require("PIL.ImageOps", "video").pad(image, (side, side)))
