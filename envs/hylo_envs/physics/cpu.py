"""The CPU back end: `mujoco.batch`, behind the array interface that tasks use."""

from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from hylo_core import ConfigError
from hylo_core.batch.checks import check_count
from hylo_core.batch.cores import usable_cores
from hylo_core.formats.snapshots import DETAIL
from hylo_core.protocol.errors import unknown
from hylo_envs.engine.world import World
from hylo_envs.physics import forking, logs
from hylo_envs.physics.data_fields import OF_THE_STATE, UP_TO_DATE, stage_for
from hylo_envs.physics.fingerprints import outline_digest, physics_digest
from hylo_envs.physics.shared_model import SharedModel
from hylo_envs.physics.varying import Variations

# Keeping an MjData for each slot is quicker, until the slots outgrow the processor's cache.
_MAX_PERSISTENT_SLOTS = 256
_MAX_ARENAS = 2**29  # bytes of address space, which counts against fork and ulimit even if unused
_MAX_THREADS = 1024
_WARNINGS = {int(warning): name for name, warning in mujoco.mjtWarning.__members__.items()}


class CpuPhysics(World):
    """It implements `Physics`, whose docstrings describe the methods that tasks call."""

    needs_own_data = False  # whether each slot must keep an MjData

    def __init__(
        self, model: mujoco.MjModel, batch_size: int, substeps: int, threads: int | None = None
    ) -> None:
        logs.take_over()
        self._shared = SharedModel(model)
        self.model, self.substeps, self.stage = self._shared.model, substeps, UP_TO_DATE
        self._wanted: set[str] = set()
        self._has_run = False
        threads = (
            usable_cores() if threads is None else check_count("threads", threads, _MAX_THREADS)
        )
        fits = batch_size <= min(_MAX_PERSISTENT_SLOTS, _MAX_ARENAS // model.narena)
        persistent = fits or self.needs_own_data
        self.batch: Any = Batch(model, batch_size, min(threads, batch_size), persistent)
        self.variations = Variations(self.batch)
        self.qpos, self.qvel, self.ctrl = map(self.data, ("qpos", "qvel", "ctrl"))
        self.mocap_pos, self.mocap_quat = map(self.data, ("mocap_pos", "mocap_quat"))
        self._state, self._warnings = self.batch.state, self.batch.warning
        self._default_state = self._state[0].copy()
        self._no_warnings = bytes(self._warnings.nbytes)
        if self.batch.nthread > 1:
            forking.threaded.add(self)

    def data(self, field: str) -> np.ndarray:
        self._want(field, stage_for(self.model, field))
        return self._bind(field)

    def _bind(self, field: str) -> np.ndarray:
        return self.batch.bind(field)

    def body(self, name: str) -> np.ndarray:
        return self.data("xpos")[:, self._named("body", name).id]

    def force_on(self, body: str) -> np.ndarray:
        return self.batch.bind("xfrc_applied")[:, self._named("body", body).id, :3]

    def sensor(self, name: str) -> np.ndarray:
        sensor = self._named("sensor", name)
        self._want("sensordata", int(sensor.needstage[0]))
        return self._bind("sensordata")[:, sensor.adr[0] : sensor.adr[0] + sensor.dim[0]]

    def _named(self, kind: str, name: str) -> Any:
        element = getattr(self.model, kind)
        names = [element(index).name for index in range(getattr(self.model, f"n{kind}"))]
        if name not in names:
            raise ConfigError(unknown(kind, name, names))
        return element(names.index(name))

    def _want(self, field: str, stage: int) -> None:
        is_new = field not in self._wanted and field not in OF_THE_STATE
        if self._has_run and (is_new or stage > self.stage):
            raise ConfigError(f"Bind {field} in the task's setup(), or its first values are wrong.")
        self._wanted.add(field)
        self.stage = max(self.stage, stage)

    def vary(self, field: str) -> np.ndarray:
        return self.variations.add(field)

    def derive_constants(self, slots: np.ndarray) -> None:
        self.settle()

    def settle(self) -> None:
        self.variations.settle()

    def check_model(self, for_good: bool) -> None:
        if for_good:
            self._shared.freeze()
        else:
            self._shared.check_unchanged()

    def arrays(self) -> dict[str, np.ndarray]:
        return {"state": self._state}

    def named_arrays(self) -> dict[str, np.ndarray]:
        return {field: view for field in OF_THE_STATE if (view := self.batch.bind(field)).size}

    def clear(self, slots: np.ndarray) -> None:
        self._state[slots] = self._default_state

    def refresh(self, slots: np.ndarray) -> None:
        self._has_run = True
        self.batch.forward(np.sort(slots), self.stage)

    def step(self, moving: np.ndarray | None) -> dict[int, str]:
        if self.variations.fields:
            self.settle()
        before, errors = self._state.copy(), {}
        logs.are_counted = True
        try:
            self.batch.step(moving, self.substeps, self.stage)
        except SimulationError as error:
            errors = {slot: self.batch.error(slot) for slot in error.ids.tolist()}
        finally:
            logs.are_counted = False
        if self._warnings.tobytes() != self._no_warnings:
            for slot, warning in np.argwhere(self._warnings[..., 1]).tolist():
                errors[slot] = f"the simulation diverged ({_WARNINGS[warning]})"
        if errors:
            # MuJoCo has restarted those slots. Undo that, and clear its counters for next time.
            slots = np.array(list(errors))
            self._state[slots] = before[slots]
            self.refresh(slots)
            self._warnings[...] = 0
        return errors

    def fingerprint(self) -> str:
        return f"{outline_digest(self.model)}{DETAIL}{physics_digest(self.model)}"

    def close(self) -> None:
        forking.threaded.discard(self)
        self.batch = self.variations = None  # type: ignore[assignment]
