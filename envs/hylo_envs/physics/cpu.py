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
from hylo_envs.physics.fingerprints import outline_digest, physics_digest

# Poses and sensors otherwise lag the joint angles by one physics step.
_UP_TO_DATE = int(mujoco.mjtStage.mjSTAGE_VEL)
WITH_FORCES = int(mujoco.mjtStage.mjSTAGE_ACC)  # costs a solve, so only for a task that reads one
# The state, but for the solver's warm start.
_STATE_FIELDS = (
    *("time", "qpos", "qvel", "act", "history", "ctrl", "qfrc_applied", "xfrc_applied"),
    *("eq_active", "mocap_pos", "mocap_quat", "userdata", "plugin_state", "plastic"),
)
_FORCE_FIELDS = {
    *("qacc", "qacc_smooth", "act_dot", "actuator_force"),
    *("qfrc_actuator", "qfrc_smooth", "qfrc_constraint", "cacc", "cfrc_int", "cfrc_ext"),
}
# MuJoCo works these out only for a model that has such a sensor. Otherwise they hold leftovers.
_NEEDS_SENSOR = {
    **dict.fromkeys(("cacc", "cfrc_int", "cfrc_ext"), ("force", "torque", "accelerometer")),
    **dict.fromkeys(("subtree_linvel", "subtree_angmom"), ("subtreelinvel", "subtreeangmom")),
}
# Keeping an MjData for each slot is quicker, until the slots outgrow the processor's cache.
_MAX_PERSISTENT_SLOTS = 256
_MAX_ARENAS = 2**29  # bytes of address space, which counts against fork and ulimit even if unused
_MAX_THREADS = 1024
_WARNINGS = {int(warning): name for name, warning in mujoco.mjtWarning.__members__.items()}


class CpuPhysics(World):
    """It implements `Physics`, whose docstrings describe the methods that tasks call."""

    def __init__(
        self, model: mujoco.MjModel, batch_size: int, substeps: int, threads: int | None = None
    ) -> None:
        logs.take_over()
        self.model, self.substeps, self.stage = model, substeps, _UP_TO_DATE
        self._wanted: set[str] = set()
        self._has_run = False
        threads = (
            usable_cores() if threads is None else check_count("threads", threads, _MAX_THREADS)
        )
        persistent = batch_size <= min(_MAX_PERSISTENT_SLOTS, _MAX_ARENAS // model.narena)
        self.batch: Any = Batch(model, batch_size, min(threads, batch_size), persistent)
        self.qpos, self.qvel, self.ctrl = map(self.data, ("qpos", "qvel", "ctrl"))
        self.mocap_pos, self.mocap_quat = map(self.data, ("mocap_pos", "mocap_quat"))
        self._state, self._warnings = self.batch.state, self.batch.warning
        self._default_state = self._state[0].copy()
        self._no_warnings = bytes(self._warnings.nbytes)
        if self.batch.nthread > 1:
            forking.threaded.add(self)

    def data(self, field: str) -> np.ndarray:
        kinds = _NEEDS_SENSOR.get(field, ())
        codes = [int(getattr(mujoco.mjtSensor, f"mjSENS_{kind.upper()}")) for kind in kinds]
        if codes and not np.isin(self.model.sensor_type, codes).any():
            raise ConfigError(
                f"MuJoCo fills in {field} only if the model has a <{kinds[0]}> sensor."
            )
        self._want(field, WITH_FORCES if field in _FORCE_FIELDS else _UP_TO_DATE)
        return self.batch.bind(field)

    def body(self, name: str) -> np.ndarray:
        names = [self.model.body(index).name for index in range(self.model.nbody)]
        if name not in names:
            raise ConfigError(unknown("body", name, names))
        return self.data("xpos")[:, names.index(name)]

    def sensor(self, name: str) -> np.ndarray:
        names = [self.model.sensor(index).name for index in range(self.model.nsensor)]
        if name not in names:
            raise ConfigError(unknown("sensor", name, names))
        sensor = self.model.sensor(name)
        self._want("sensordata", int(sensor.needstage[0]))
        return self.data("sensordata")[:, sensor.adr[0] : sensor.adr[0] + sensor.dim[0]]

    def _want(self, field: str, stage: int) -> None:
        if self._has_run and (field not in self._wanted or stage > self.stage):
            raise ConfigError(f"Bind {field} in the task's setup(), or its first values are wrong.")
        self._wanted.add(field)
        self.stage = max(self.stage, stage)

    def vary(self, field: str) -> np.ndarray:
        return self.batch.expand(field)

    def derive_constants(self, slots: np.ndarray) -> None:
        self.batch.set_const(np.sort(slots))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"state": self._state}

    def named_arrays(self) -> dict[str, np.ndarray]:
        return {field: view for field in _STATE_FIELDS if (view := self.batch.bind(field)).size}

    def clear(self, slots: np.ndarray) -> None:
        self._state[slots] = self._default_state

    def refresh(self, slots: np.ndarray) -> None:
        self._has_run = True
        self.batch.forward(np.sort(slots), self.stage)

    def step(self, moving: np.ndarray | None) -> dict[int, str]:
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
        self.batch = None
