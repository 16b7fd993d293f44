"""An env that is put into recorded instants, to be drawn or snapshotted there."""

from collections.abc import Iterator

import numpy as np

from hylo_core import BatchedObservation, Episodes, Layout, RecordingError
from hylo_core.formats import codec
from hylo_core.protocol.state_keys import without_calibration
from hylo_gym.config import EnvConfig
from hylo_gym.datasets.header import SNAPSHOT, STATE, Origin
from hylo_gym.datasets.step_recorder import snapshots_are_data
from hylo_gym.datasets.stored import StoredEpisode, unpack
from hylo_wrappers.trees import stack, take


class Stage:
    """It loads each stored state. For an env that has none, it has to simulate the actions."""

    def __init__(self, origin: Origin, config: EnvConfig, batch: Episodes) -> None:
        """It takes over `batch`, which is one slot of `config`."""
        self._origin, self._loads_snapshots = origin, snapshots_are_data(config)
        self.batch, self.close = batch, batch.close
        batch.ending = origin.ending

    def visit(
        self, stored: StoredEpisode, steps: range | None = None, images: bool = False
    ) -> Iterator[BatchedObservation]:
        """Stop after each of `steps`, where 0 is the reset. The default is every one."""
        steps = steps or range(stored.episode.length + 1)
        first = self.batch.reset_batch([self._origin.task_of(stored.episode)])
        if arrays := stored.columns_under(STATE):
            for step in steps:
                row = {name: values[step, ...] for name, values in arrays.items()}
                yield self.batch.jump(0, codec.pack(row), step, images)
        elif SNAPSHOT in stored.contents.blobs and self._loads_snapshots:
            snapshots = stored.blobs(SNAPSHOT)
            for step in steps:
                yield self.batch.jump(0, unpack(snapshots[step]), step, images)
        else:
            yield from self._simulate(stored, first, steps, images)

    def observations(self, stored: StoredEpisode) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the episode's flat state and its images, through this env's cameras."""
        seen = stack(
            [
                {"state": each.state.flat[0], "images": take(each.images, 0)}
                for each in self.visit(stored, images=True)
            ]
        )
        return seen["state"].astype(np.float32), seen["images"]

    def _simulate(
        self, stored: StoredEpisode, observation: BatchedObservation, steps: range, images: bool
    ) -> Iterator[BatchedObservation]:
        size = Layout(without_calibration(stored.contents.spec)).size
        actions, seen = stored["action"], stored["observation"][:, :size]
        for step in range(steps[-1] + 1):
            if step:
                observation = self.batch.step_batch(actions[step, None], images=images).observation
            if not (
                stored.contents.spec.capabilities.seedable
                and np.array_equal(observation.state.flat[0, :size].astype(np.float32), seen[step])
            ):
                raise RecordingError(
                    f"{stored.contents.spec.name} saves no states, and its actions lead elsewhere "
                    "now. Only the cameras that it was recorded with can be had."
                )
            if step in steps:
                yield observation
