"""`Physics` whose steps run on MuJoCo Warp.

The host keeps the states, so tasks, holding and snapshots work as on the CPU. It also works out
what follows from a reset, with `mujoco.batch`: few slots need that, and it costs no trip.
"""

from collections.abc import Callable

import mujoco
import mujoco_warp as mjw
import numpy as np

from hylo_core import ConfigError
from hylo_core.batches import any_true
from hylo_envs.mujoco.physics import WITH_FORCES, Physics
from hylo_envs.mujoco.warp.device import VARIABLE_FIELDS, Device
from hylo_envs.mujoco.warp.renderer import WarpRenderer

# A solver that ran out of iterations has only been less exact, as it may be on the CPU.
_FAULTS = ~int(mjw.OverflowType.ITERATIONS | mjw.OverflowType.LS_ITERATIONS)


class WarpPhysics(Physics):
    def __init__(
        self, model: mujoco.MjModel, batch_size: int, substeps: int, threads: int | None = None
    ) -> None:
        self._outputs: dict[str, np.ndarray] = {}
        super().__init__(model, batch_size, substeps, threads)
        self._device: Device | None = None
        self._varies = self._has_new_model = False

    def data(self, field: str) -> np.ndarray:
        on_host = super().data(field)
        if on_host.flags.writeable:  # a part of the state
            return on_host
        view = self._outputs.setdefault(field, np.zeros_like(on_host)).view()
        view.flags.writeable = False
        return view

    def vary(self, field: str) -> np.ndarray:
        if field not in (*VARIABLE_FIELDS, "bvh_aabb"):  # Warp has no use for bodies' volumes
            raise ConfigError(f'With backend="warp", all slots share the model\'s {field}.')
        self._varies = True
        return super().vary(field)

    def arrays(self) -> dict[str, np.ndarray]:
        """With the outputs, which the host would round differently if it worked them out again."""
        return {**super().arrays(), **self._outputs}

    def refresh(self, slots: np.ndarray) -> None:
        super().refresh(slots)
        for field, values in self._outputs.items():
            values[slots] = self.batch.bind(field)[slots]
        self._has_new_model = self._varies

    def resume(self, slots: np.ndarray) -> None:
        self._has_new_model = self._varies

    def step(self, moving: np.ndarray | None) -> dict[int, str]:
        if moving is not None and not any_true(moving):
            return {}
        device = self._ready_device()
        device.step(self._state)
        faults = device.parts["overflow"].view(np.int32) & _FAULTS
        faults[~np.isfinite(device.parts["state"]).all(axis=1)] |= mjw.OverflowType.BADQACC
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

    def _ready_device(self) -> Device:
        varied = {}
        if self._has_new_model:
            fields = {name: self.batch.expanded(name) for name in VARIABLE_FIELDS}
            varied = {name: values for name, values in fields.items() if values is not None}
        if self._device is None or not varied.keys() <= self._device.varied:
            self._device = Device(
                self.model,
                len(self._state),
                self.substeps,
                list(self._outputs),
                varied,
                self.stage == WITH_FORCES,
            )
        self._device.vary(varied)
        self._has_new_model = False
        return self._device

    def make_renderer(self, build_looks: Callable[[], mujoco.MjModel | None]) -> WarpRenderer:
        return WarpRenderer(self.model, build_looks())

    def fingerprint(self) -> str:
        return f"{super().fingerprint()}+warp"

    def close(self) -> None:
        super().close()
        self._device = None


def _describe(faults: int) -> str:
    if faults & mjw.OverflowType.BADQACC:
        return "the simulation diverged (BADQACC)"
    return (
        f"Warp ran out of room ({mjw.OverflowType(faults).name}). Raise nconmax or njmax in the "
        "model's <size>"
    )
