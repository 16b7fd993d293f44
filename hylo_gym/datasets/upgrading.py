"""`upgrade`: simulating a recording of format 1 once, to keep what happens as format 2."""

import contextlib
import os
from typing import Any

from hylo_core import ConfigError, RecordingError
from hylo_core.batch.factories import Factory
from hylo_core.formats.files import creating
from hylo_gym.datasets.database import Database, Writer, places_of
from hylo_gym.datasets.opening import open_recording
from hylo_gym.datasets.simulating import Simulation
from hylo_gym.datasets.trusting import check_tasks, config_of
from hylo_gym.rollouts.job import ShowProgress


def upgrade(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    id: Factory | None = None,
    inexact: bool = False,
    trust: bool = False,
    progress: ShowProgress = lambda done, total: None,
    **keywords: Any,
) -> int:
    """Write `out`, and return how many episodes differed. `keywords` are the env's.

    With `inexact`, an episode may differ, as on another processor, if it still ends alike.
    """
    if isinstance(file := open_recording(path), Database):
        raise ConfigError(f"{path} is of format 2 already.")
    if not file.count:
        raise RecordingError(f"{path} has no episodes.")
    config, differed = config_of(file, id, keywords, trust), 0
    slots = min(config.usual_slots, file.count)
    with (
        creating(out, "a recording") as partial,
        contextlib.closing(Simulation(file, config, slots, keeps_images=None)) as simulation,
    ):
        if not trust:
            check_tasks(file, config, simulation.batch)
        writer = Writer(partial, file.origin)
        for done, (stored, difference) in enumerate(simulation.run(places_of(file.rows())), 1):
            if difference and not (inexact and difference.ends_alike):
                error = difference.as_error(file.origin.task_of(stored.episode))
                way_out = (
                    " or, if only the processor differs, pass --inexact" * difference.ends_alike
                )
                raise RecordingError(f"{error} Upgrade it where it was recorded{way_out}.")
            differed += bool(difference)
            writer.add(stored)
            if done % slots == 0 or done == file.count:
                writer.commit()
            progress(done, file.count)
    return differed
