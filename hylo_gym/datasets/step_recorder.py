"""Keeps what has happened in each slot's running episode."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core import BatchedObservation, BatchedStepResult, Episodes
from hylo_gym.config import EnvConfig
from hylo_gym.datasets.header import IMAGE, PRIVILEGED, SNAPSHOT, STATE, Column, Contents
from hylo_gym.datasets.stored import Packer, StoredEpisode, ending_bits
from hylo_gym.rollouts.episode_table import Episode

_STORED_AS: dict[str, Any] = {"f": "<f4", "i": "<i8", "u": "<u8", "b": "|b1"}


def snapshots_are_data(config: EnvConfig) -> bool:
    """Other snapshots may be pickles, so a recording neither keeps nor loads them."""
    return getattr(config.entry.load(), "snapshots_are_data", False)


class StepRecorder:
    """A Watcher of `batch`. An episode's first row is its reset, whose action and reward are 0.

    By default it keeps images only if it can't keep the states that they could be drawn from.
    """

    contents: Contents  # known from the first reset on

    def __init__(
        self, batch: Episodes, config: EnvConfig, keeps_images: bool | None = None
    ) -> None:
        self._batch, self._spec, self._details = batch, batch.spec(), batch.details()
        saves = self._details.saves if self._spec.capabilities.snapshot else None
        self._keeps_arrays = saves == "arrays"
        self._keeps_snapshots = saves == "bytes" and snapshots_are_data(config)
        self.keeps_states = self._keeps_arrays or self._keeps_snapshots
        keeps_images = not self.keeps_states if keeps_images is None else keeps_images
        self._cameras = list(self._spec.observation.cameras) if keeps_images else []
        self._blob_names = [IMAGE + name for name in self._cameras]
        self._blob_names += [SNAPSHOT] * self._keeps_snapshots
        self._blobs: dict[int, dict[str, list[bytes]]] = {}
        self._slots, self._pack = np.arange(batch.batch_size), Packer()
        self._instructions, self._reasons = np.empty((2, batch.batch_size), object)
        batch.watchers.append(self)

    def began(self, slots: np.ndarray, observation: BatchedObservation) -> None:
        hidden = self._hidden_columns()
        if "contents" not in vars(self):
            self._lay_out(hidden)
        latest = self._latest
        for name in ("action", "reward", "ending"):
            latest[name][slots] = 0
        latest["observation"][slots] = observation.state.flat
        self._instructions[slots] = observation.instruction
        self._keep(slots, hidden)
        if self._blob_names:
            self._blobs |= {
                slot: {name: [] for name in self._blob_names} for slot in slots.tolist()
            }
            self._keep_blobs(slots, observation.images)

    def stepped(
        self, actions: np.ndarray, moving: np.ndarray | None, result: BatchedStepResult
    ) -> None:
        slots, latest = self._slots if moving is None else moving.nonzero()[0], self._latest
        latest["action"], latest["reward"] = actions, result.reward
        latest["ending"] = ending_bits(result.terminated, result.truncated, result.success)
        latest["observation"] = result.observation.state.flat
        ended = slots[~self._batch.running[slots]]
        self._reasons[ended] = result.info["sim_error"][ended] + result.info["fail_reason"][ended]
        self._keep(slots, self._hidden_columns())
        if self._blob_names and len(slots):
            is_sound = result.info["sim_error"][slots] == ""
            for slot in slots[~is_sound].tolist():  # it repeats its last observation
                for blobs in self._blobs[slot].values():
                    blobs.append(blobs[-1])
            images = result.observation.images
            if self._cameras and not images:  # in the middle of a chunk
                images = self._batch.look().observation.images
            sound = slots[is_sound]
            self._keep_blobs(sound, {name: images[name][sound] for name in self._cameras})

    def cut(self, slot: int, episode: Episode) -> StoredEpisode:
        """Return the episode that has just ended in `slot`."""
        rows = self._rows[slot, : episode.length + 1, None].view(np.uint8)
        said, reason = self._instructions[slot] or "", self._reasons[slot] or ""
        blobs = self._blobs.get(slot, {}).__getitem__
        return StoredEpisode(self.contents, episode, said, reason, rows.T.copy(), blobs)

    def _hidden_columns(self) -> dict[str, np.ndarray]:
        simulator, columns = self._batch.simulator, dict[str, np.ndarray]()
        if self._spec.capabilities.privileged_state:
            columns |= {
                PRIVILEGED + key: rows for key, rows in simulator.privileged_state().items()
            }
        if self._keeps_arrays:
            columns |= {STATE + key: rows for key, rows in simulator.state_arrays().items()}
        return {name: rows for name, rows in columns.items() if rows.dtype.kind in _STORED_AS}

    def _lay_out(self, hidden: Mapping[str, np.ndarray]) -> None:
        self.contents = Contents(
            spec=self._spec.with_capabilities(batch_size=1),
            details=self._details,
            columns=(
                # Whole, so that the episode can be simulated again, and its return is exact.
                Column(name="action", dtype="<f8", shape=self._spec.action.shape),
                Column(name="reward", dtype="<f8", shape=()),
                Column(name="ending", dtype="|u1", shape=()),
                Column(name="observation", dtype="<f4", shape=(self._batch.layout.size,)),
                *(
                    Column(name=name, dtype=_STORED_AS[rows.dtype.kind], shape=rows.shape[1:])
                    for name, rows in hidden.items()
                ),
            ),
            blobs=tuple(self._blob_names),
        )
        self._latest = np.zeros(len(self._slots), self.contents.row_type)
        # Opaque rows: NumPy copies those whole, and records field by field.
        self._rows = np.zeros((len(self._slots), 16), f"V{self._latest.itemsize}")

    def _keep(self, slots: np.ndarray, hidden: Mapping[str, np.ndarray]) -> None:
        steps = self._batch.steps
        if steps.max() >= self._rows.shape[1]:
            kept, (count, length) = self._rows, self._rows.shape
            self._rows = np.empty((count, 2 * length), kept.dtype)  # untouched pages cost nothing
            self._rows[:, :length] = kept
        with np.errstate(over="ignore"):  # beyond float32, as a state that is about to diverge is
            for name, rows in hidden.items():
                self._latest[name] = rows
        self._rows[slots, steps[slots]] = self._latest.view(self._rows.dtype)[slots]

    def _keep_blobs(self, slots: np.ndarray, images: Mapping[str, np.ndarray]) -> None:
        """`images` have a row for each of `slots`."""
        new = {IMAGE + name: [frame.tobytes() for frame in images[name]] for name in self._cameras}
        if self._keeps_snapshots and len(slots):
            new[SNAPSHOT] = self._batch.simulator.save(slots)
        for name, blobs in new.items():
            for slot, blob in zip(slots.tolist(), blobs, strict=True):
                self._blobs[slot][name].append(self._pack(blob))
