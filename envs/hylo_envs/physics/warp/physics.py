"""`Physics` whose steps run on MuJoCo Warp.

The host keeps the states, so tasks, holding and snapshots work as on the CPU. It also works out
what follows from a reset, with `mujoco.batch`: few slots need that, and it costs no trip.
"""

import mujoco
import mujoco_warp as mjw
import numpy as np

from hylo_core import ConfigError
from hylo_core.formats.snapshots import DETAIL
from hylo_core.protocol.batches import LOST, any_true
from hylo_envs.physics.cpu import CpuPhysics
from hylo_envs.physics.data_fields import WITH_FORCES
from hylo_envs.physics.sleeping import has_hidden_state
from hylo_envs.physics.warp.device import VARIABLE_FIELDS, Device, varied_fields

# A solver that ran out of iterations has only been less exact, as it may be on the CPU.
_FAULTS = ~int(mjw.OverflowType.ITERATIONS | mjw.OverflowType.LS_ITERATIONS)
# The overflows that each size cures. All worlds share the room for contacts.
_CURES = {
    "nconmax": mjw.OverflowType.BROADPHASE | mjw.OverflowType.NARROWPHASE | mjw.OverflowType.CCD,
    "njmax": mjw.OverflowType.NEFC | mjw.OverflowType.NJMAX_NNZ,
}
_MAX_ROOM = 2**14  # for each world


class WarpPhysics(CpuPhysics):
    def __init__(
        self, model: mujoco.MjModel, batch_size: int, substeps: int, threads: int | None = None
    ) -> None:
        if has_hidden_state(model):
            raise ConfigError('backend="warp" runs no model with sleeping or IPC enabled.')
        self._outputs: dict[str, np.ndarray] = {}
        super().__init__(model, batch_size, substeps, threads)
        self._device: Device | None = None
        self._has_new_model = False
        self._room = {name: size for name in _CURES if (size := getattr(model, name)) > 0}

    def _bind(self, field: str) -> np.ndarray:
        on_host = super()._bind(field)
        if on_host.flags.writeable:  # a part of the state
            return on_host
        view = self._outputs.setdefault(field, np.zeros_like(on_host)).view()
        view.flags.writeable = False
        return view

    def vary(self, field: str) -> np.ndarray:
        if field not in VARIABLE_FIELDS:
            raise ConfigError(f'With backend="warp", all slots share the model\'s {field}.')
        return super().vary(field)

    def settle(self) -> None:
        if self.variations.settle():
            self._has_new_model = True
            self._refuse_moved_scenery()

    def arrays(self) -> dict[str, np.ndarray]:
        """Include the outputs: if the host worked them out again, it would round differently."""
        return {**super().arrays(), **self._outputs}

    def refresh(self, slots: np.ndarray) -> None:
        super().refresh(slots)
        for field, values in self._outputs.items():
            values[slots] = self.batch.bind(field)[slots]

    def resume(self, slots: np.ndarray) -> None:
        """The outputs came with the snapshot."""

    def _refuse_moved_scenery(self) -> None:
        """Warp places what is fixed to the world once, for all worlds."""
        model = self.model
        is_fixed = (model.body_weldid == 0) & (model.body_mocapid[model.body_rootid] < 0)
        for kind, rows in (("body", is_fixed), ("geom", is_fixed[model.geom_bodyid])):
            for field in (f"{kind}_pos", f"{kind}_quat"):
                own = self.batch.expanded(field)
                if own is not None and (own != getattr(model, field))[:, rows].any():
                    raise ConfigError(
                        f'backend="warp" can\'t vary the {field} of something that is fixed to the '
                        "world. Put it on a mocap body, and move that."
                    )

    def step(self, moving: np.ndarray | None) -> dict[int, str]:
        if moving is not None and not any_true(moving):
            return {}
        self.settle()
        device, faults = self._step_with_enough_room()
        is_sound = np.abs(device.parts["state"]) < mujoco.mjMAXVAL  # MuJoCo's own test. NaN fails
        faults[~is_sound.all(axis=1)] |= mjw.OverflowType.BADQACC
        # Every world has moved, and the engine puts back those that hold still.
        broken = faults.nonzero()[0]
        for name, values in self.arrays().items():
            before = values[broken]
            values[...] = device.parts[name].reshape(values.shape)
            values[broken] = before
        return {
            slot: _describe(int(faults[slot]))
            for slot in broken.tolist()
            if moving is None or moving[slot]
        }

    def _step_with_enough_room(self) -> tuple[Device, np.ndarray]:
        """Return the device, and each world's faults. The host's states are still the old ones."""
        while True:
            device = self._ready_device()
            device.step(self._state)
            faults = device.parts["overflow"].view(np.int32) & _FAULTS
            seen = int(np.bitwise_or.reduce(faults))
            more = {
                name: 2 * max(device.room[name], 1)
                for name, cured in _CURES.items()
                if seen & cured and device.room[name] < _MAX_ROOM
            }
            if not more:
                return device, faults
            self._room |= more
            self._device, self._has_new_model = None, True

    def _ready_device(self) -> Device:
        varied = varied_fields(self.batch) if self._has_new_model else {}
        if self._device is None or not varied.keys() <= self._device.varied:
            self._device = Device(
                self.model,
                len(self._state),
                self.substeps,
                self._outputs,
                varied,
                self.stage == WITH_FORCES,
                self._room,
            )
        self._device.vary(varied)
        self._has_new_model = False
        return self._device

    def fingerprint(self) -> str:
        return super().fingerprint().replace(DETAIL, f"+warp{DETAIL}")

    def close(self) -> None:
        super().close()
        self._device = None


def _describe(faults: int) -> str:
    if faults & mjw.OverflowType.BADQACC:
        return "the simulation diverged (BADQACC)"
    return f"{LOST}Warp ran out of room ({mjw.OverflowType(faults).name})"
