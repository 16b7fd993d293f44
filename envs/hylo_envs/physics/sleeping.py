"""The CPU back end for a model with `<flag sleep="enable"/>`.

A sleeping body keeps state inside its `MjData`, which a batch can neither save nor set. So every
slot is woken at fixed moments, and keeps the state from which it took each step since. Taking those
steps again rebuilds its `MjData` exactly.
"""

import math

import mujoco
import numpy as np

from hylo_envs.engine.world import MEMORY
from hylo_envs.physics.cpu import CpuPhysics

_BETWEEN_WAKINGS = 200  # physics steps. A body at rest is asleep again after 10
_NO_STAGE = int(mujoco.mjtStage.mjSTAGE_NONE)


def has_hidden_state(model: mujoco.MjModel) -> bool:
    """IPC contact has such state too."""
    return bool(model.opt.enableflags & mujoco.mjtEnableBit.mjENBL_SLEEP or model.flex_ipc.any())


class SleepingPhysics(CpuPhysics):
    needs_own_data = True

    def __init__(
        self, model: mujoco.MjModel, batch_size: int, substeps: int, threads: int | None = None
    ) -> None:
        super().__init__(model, batch_size, substeps, threads)
        self._period = math.ceil(_BETWEEN_WAKINGS / substeps)
        self._past = np.zeros((batch_size, self._period, self._state.shape[1]))
        self._count = np.zeros(batch_size, np.int64)  # of each slot's rows in `_past`

    def arrays(self) -> dict[str, np.ndarray]:
        return {**super().arrays(), f"{MEMORY}past": self._past, f"{MEMORY}count": self._count}

    def refresh(self, slots: np.ndarray) -> None:
        self._wake(slots)
        super().refresh(slots)

    def resume(self, slots: np.ndarray) -> None:
        slots = np.sort(slots)
        present, counts = self._state[slots], self._count[slots]
        self.refresh(slots[counts == 0])
        self.batch.reset(slots[counts > 0], stage=_NO_STAGE)
        for index in range(counts.max(initial=0)):
            behind = slots[counts > index]
            self._state[behind] = self._past[behind, index]
            self.batch.step(behind, self.substeps, self.stage)
        self._state[slots] = present

    def step(self, moving: np.ndarray | None) -> dict[int, str]:
        slots = np.arange(len(self._count)) if moving is None else moving.nonzero()[0]
        if (due := slots[self._count[slots] % self._period == 0]).size:
            self._wake(due)
        self._past[slots, self._count[slots]] = self._state[slots]
        self._count[slots] += 1
        return super().step(moving)

    def _wake(self, slots: np.ndarray) -> None:
        states = self._state[slots]
        self.batch.reset(np.sort(slots), stage=_NO_STAGE)
        self._state[slots], self._past[slots], self._count[slots] = states, 0, 0


def open_cpu(
    model: mujoco.MjModel, batch_size: int, substeps: int, threads: int | None
) -> CpuPhysics:
    kind = SleepingPhysics if has_hidden_state(model) else CpuPhysics
    return kind(model, batch_size, substeps, threads)
