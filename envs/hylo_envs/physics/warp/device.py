"""Worlds on Warp's device, and the captured graph that takes them through a control step."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp
from mujoco.batch import MODEL_FIELDS

from hylo_core import ConfigError

_STATE = int(mujoco.mjtState.mjSTATE_INTEGRATION)
# The fields of `MjModel` of which each world can have its own.
VARIABLE_FIELDS = [
    field.name
    for field in dataclasses.fields(mjw.Model)
    if getattr(field.type, "shape", ())[:1] == ("*",) and field.name in MODEL_FIELDS
]


def varied_fields(batch: Any) -> dict[str, np.ndarray]:
    """Return those of which each slot has its own: by a task's writing, or by `mj_setConst`."""
    fields = {name: batch.expanded(name) for name in VARIABLE_FIELDS}
    return {name: values for name, values in fields.items() if values is not None}


def determinism() -> Any:
    """A GPU needs Warp's deterministic mode. The CPU runs in order anyway."""
    return mjw.DeterminismType.ALL if wp.get_device().is_cuda else mjw.DeterminismType.NONE


def put_model(model: mujoco.MjModel, varied: Collection[str], worlds: int) -> Any:
    try:
        return mjw.put_model(model, dict.fromkeys(varied, worlds))
    except (NotImplementedError, ValueError) as error:
        raise ConfigError(f'backend="warp" can\'t run this model: {error}') from error


class Device:
    """A step is one copy in, of the states, and one copy out, of `parts`.

    `parts` has the states, each of the `outputs` of `MjData`, and Warp's overflow bits. They are
    the device's float32, and last until the next step.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        worlds: int,
        substeps: int,
        outputs: Mapping[str, np.ndarray],
        varied: Collection[str],
        needs_forces: bool,
        room: Mapping[str, int],
    ) -> None:
        """`room` has `nconmax` and `njmax`, for one world. Warp guesses any that is missing."""
        self.varied, self.outputs = set(varied), tuple(outputs)
        self._substeps, self._needs_forces = substeps, needs_forces
        self._model = put_model(model, varied, worlds)
        self._model.opt.warn_overflow = 0  # the step is taken again with more room
        self._model.opt.deterministic = int(determinism())
        self._data = mjw.make_data(model, worlds, **room)
        self.room = {"nconmax": self._data.naconmax // worlds, "njmax": self._data.njmax}
        self._state = wp.zeros((worlds, mujoco.mj_stateSize(model, _STATE)), dtype=float)
        read = {name: self._output(name, on_host) for name, on_host in outputs.items()}
        self._read = {"state": self._state, **read, "overflow": self._data.overflow.view(float)}
        self._packed = wp.zeros(sum(array.size for array in self._read.values()), dtype=float)
        is_gpu = self._packed.device.is_cuda
        self._sent = wp.zeros_like(self._state, device="cpu", pinned=is_gpu)
        self._received = wp.zeros_like(self._packed, device="cpu", pinned=is_gpu)
        self._states = self._sent.numpy()
        ends = np.cumsum([array.size for array in self._read.values()])
        pieces = zip(self._read.items(), np.split(self._received.numpy(), ends[:-1]), strict=True)
        self.parts = {name: piece.reshape(array.shape) for (name, array), piece in pieces}
        self._graph: Any = None

    def _output(self, field: str, on_host: np.ndarray) -> Any:
        array = getattr(self._data, field, None)
        if array is None or on_host.dtype.kind != "f" or array.view(float).size != on_host.size:
            raise ConfigError(
                f'backend="warp" has no {field} like MuJoCo\'s. Read a sensor instead.'
            )
        return array.view(float)

    def vary(self, fields: Mapping[str, np.ndarray]) -> None:
        for name, values in fields.items():
            getattr(self._model, name).assign(values)

    def step(self, states: np.ndarray) -> None:
        with np.errstate(over="ignore"):  # beyond float32, which Warp reports as a divergence
            self._states[...] = states
        wp.copy(self._state, self._sent)
        if self._graph is None:
            self._advance()  # compiles, which a capture can't
            wp.copy(self._state, self._sent)
            with wp.ScopedCapture() as capture:
                self._advance()
            self._graph = capture.graph
        wp.capture_launch(self._graph)
        wp.copy(self._received, self._packed)
        wp.synchronize_device(self._packed.device)

    def _advance(self) -> None:
        model, data = self._model, self._data
        mjw.set_state(model, data, self._state, _STATE)
        data.overflow.zero_()
        for _ in range(self._substeps):
            mjw.step(model, data)
        if self.outputs:  # which otherwise lag the joint angles by one physics step
            (mjw.forward if self._needs_forces else mjw.step1)(model, data)
        mjw.get_state(model, data, self._state, _STATE)
        start = 0
        for array in self._read.values():
            if size := math.prod(array.shape):
                wp.copy(self._packed, array.flatten(), dest_offset=start, count=size)
            start += size
