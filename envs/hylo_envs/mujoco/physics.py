"""The CPU back end: `mujoco.batch`, behind the array interface that tasks use."""

import hashlib
import os
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from hylo_core import ConfigError, EnvironmentFault
from hylo_core.checks import check_count
from hylo_core.cores import usable_cores
from hylo_core.errors import unknown
from hylo_envs.mujoco.renderer import Renderer
from hylo_envs.world import World

# Poses and sensors otherwise lag the joint angles by one physics step.
_UP_TO_DATE = int(mujoco.mjtStage.mjSTAGE_VEL)
# An MjData for each slot saves recomputing those, until the slots outgrow the processor's cache.
_MAX_PERSISTENT_SLOTS = 256
_MAX_ARENAS = 2**29  # bytes. Hardly touched, but address space counts against fork and ulimit
_MAX_THREADS = 1024
_WARNINGS = {int(warning): name for name, warning in mujoco.mjtWarning.__members__.items()}
_PHYSICAL_FIELDS = """
    qpos0 body_parentid body_pos body_quat body_mass body_inertia jnt_type jnt_axis jnt_range
    jnt_stiffness dof_damping dof_armature dof_frictionloss actuator_gear actuator_gainprm
    actuator_biasprm actuator_ctrlrange actuator_forcerange numeric_data
""".split()  # noqa: SIM905
_CONTACT_FIELDS = ("geom_type", "geom_size", "geom_pos", "geom_friction", "geom_solref")


class Physics(World):
    """`n` simulations of one model.

    `qpos`, `qvel`, `ctrl`, `mocap_pos` and `mocap_quat` are live `(n, …)` views that a task may
    write. What `sensor` and `data` return is live too, read-only, and always up to date.
    Quaternions are MuJoCo's: wxyz.
    """

    def __init__(
        self, model: mujoco.MjModel, batch_size: int, substeps: int, threads: int | None = None
    ) -> None:
        _keep_log_out_of_working_directory()
        self.model, self.substeps = model, substeps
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
        self._renderer: Renderer | None = None
        if self.batch.nthread > 1:
            _threaded.add(self)

    def data(self, field: str) -> np.ndarray:
        """Return a live `(n, …)` view of an `MjData` field, such as "site_xpos"."""
        return self.batch.bind(field)

    def sensor(self, name: str) -> np.ndarray:
        """Return a live `(n, size)` view of a position or velocity sensor."""
        names = [self.model.sensor(index).name for index in range(self.model.nsensor)]
        if name not in names:
            raise ConfigError(unknown("sensor", name, names))
        sensor = self.model.sensor(name)
        if sensor.needstage[0] > _UP_TO_DATE:
            raise ConfigError(
                f"The sensor {name!r} depends on accelerations, so it would describe an earlier "
                "instant than the rest of the observation. Use a position or velocity sensor."
            )
        return self.data("sensordata")[:, sensor.adr[0] : sensor.adr[0] + sensor.dim[0]]

    def vary(self, field: str) -> np.ndarray:
        """Return a live `(n, …)` view of an `MjModel` field, such as "body_mass".

        Resets and snapshots leave it alone: write it in `Task.derive`, from the task's arrays.
        """
        return self.batch.expand(field)

    def derive_constants(self, slots: np.ndarray) -> None:
        """Run `mj_setConst`, after varying a mass, an inertia or a size."""
        self.batch.set_const(np.sort(slots))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"state": self._state}

    def clear(self, slots: np.ndarray) -> None:
        self._state[slots] = self._default_state

    def refresh(self, slots: np.ndarray) -> None:
        self.batch.forward(np.sort(slots), _UP_TO_DATE)

    def step(self, moving: np.ndarray | None) -> dict[int, str]:
        before, errors = self._state.copy(), {}
        try:
            self.batch.step(moving, self.substeps, _UP_TO_DATE)
        except SimulationError as error:
            errors = {slot: self.batch.error(slot) for slot in error.ids.tolist()}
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

    def renderer(self, build_looks: Callable[[], mujoco.MjModel | None]) -> Renderer:
        """OpenGL starts with the first call."""
        self._renderer = self._renderer or Renderer(self.model, build_looks())
        return self._renderer

    def fingerprint(self) -> str:
        model, option = self.model, self.model.opt
        solid = (model.geom_contype | model.geom_conaffinity) != 0  # looks may change freely
        fields = [getattr(model, name) for name in _PHYSICAL_FIELDS]
        fields += [getattr(model, name)[solid] for name in _CONTACT_FIELDS]
        fields += [[option.timestep, option.integrator, option.disableflags, *option.gravity]]
        values = np.concatenate([np.ravel(field) for field in fields])
        # Rounded, so that the compiler's last digits don't tell two platforms apart.
        return hashlib.sha256((values.round(6) + 0.0).astype("<f4").tobytes()).hexdigest()[:16]

    def close(self) -> None:
        _threaded.discard(self)
        if self._renderer:
            self._renderer.close()
        self.batch = self._renderer = None


def _keep_log_out_of_working_directory() -> None:
    config = mujoco.MjLogConfig.get()
    if config.logfile == "MUJOCO_LOG.TXT":  # a file that the user chose is left alone
        config.logto_file = False
        config.set()


class _LostThreads:
    """Stands in for a Batch in a forked child, where using or freeing it would hang."""

    def __init__(self, batch: Batch) -> None:
        _never_freed.append(batch)

    def __getattr__(self, name: str) -> NoReturn:
        raise EnvironmentFault(
            "This environment's physics threads didn't survive fork. Make the environment in "
            "the child process, or pass threads=1."
        )


def _after_fork() -> None:
    while _threaded:
        physics = _threaded.pop()
        physics.batch = _LostThreads(physics.batch)


_threaded: weakref.WeakSet[Physics] = weakref.WeakSet()
_never_freed: list[Batch] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
