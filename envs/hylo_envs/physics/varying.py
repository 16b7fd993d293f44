"""The fields of `MjModel` of which each slot may have its own, and what follows from a write."""

import re
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import MODEL_FIELDS, SimulationError

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown


def _fields(**by_prefix: str) -> tuple[str, ...]:
    return tuple(
        f"{prefix}{'.' if prefix == 'opt' else '_'}{name}"
        for prefix, names in by_prefix.items()
        for name in names.split()
    )


# MuJoCo derives constants from these, in `mj_setConst`.
_SOURCES = _fields(
    body="mass inertia ipos iquat pos quat gravcomp",
    geom="size pos quat margin gap",
    site="pos quat",
    jnt="pos axis",
    dof="armature",
    actuator="gear",
    tendon="stiffness damping armature",
    cam="pos quat",
    light="pos dir",
    eq="data",
)
_PLAIN = _fields(
    opt="gravity wind magnetic density viscosity impratio",
    geom="friction solref solimp condim priority rgba matid",
    site="size rgba",
    jnt="stiffness range actfrcrange margin solref solimp",
    dof="damping frictionloss",
    actuator="gainprm biasprm dynprm ctrlrange forcerange",
    tendon="range frictionloss lengthspring",
    eq="solref solimp",
    pair="friction solref solimp",
    cam="fovy",
    light="ambient diffuse specular",
    mat="rgba emission specular shininess reflectance",
)
VARIABLE = (*_SOURCES, "qpos_spring", *_PLAIN)
_NEEDS_LIMIT = {field: field.replace("range", "limited") for field in VARIABLE if "range" in field}


class Variations:
    """The varied fields of a batch."""

    def __init__(self, batch: Any) -> None:
        self._batch, self._model = batch, batch.model
        self.fields: dict[str, np.ndarray] = {}
        self._settled: dict[str, bytes] = {}  # each field, as `settle` last left it

    def add(self, field: str) -> np.ndarray:
        if field not in self.fields:
            _check_variable(self._model, field)
            self.fields[field] = self._batch.expand(field)
            self._settled[field] = self.fields[field].tobytes()
        return self.fields[field]

    def settle(self) -> bool:
        """Derive what follows from each write since the last call. Return whether there was one."""
        written = [
            name for name, rows in self.fields.items() if rows.tobytes() != self._settled[name]
        ]
        if not written:
            return False
        stale = np.zeros(self._batch.nsim, bool)
        for name in written:
            rows = self.fields[name]
            changes = rows != np.frombuffer(self._settled[name], rows.dtype).reshape(rows.shape)
            self._check_change(name, changes)
            if name not in _PLAIN:
                stale |= changes.reshape(len(rows), -1).any(axis=1)
        if stale.any():
            self._set_constants(stale.nonzero()[0])
        self._settled = {name: rows.tobytes() for name, rows in self.fields.items()}
        return True

    def _check_change(self, field: str, changes: np.ndarray) -> None:
        """Refuse a write that MuJoCo would ignore."""
        model = self._model
        if not np.isfinite(self.fields[field]).all():
            raise ConfigError(f"The task wrote a value that isn't finite to {field}.")
        if field in _NEEDS_LIMIT:
            ignores, why = (
                getattr(model, _NEEDS_LIMIT[field]) == 0,
                "has no such range in the model",
            )
        elif field == "geom_size":
            ignores, why = model.geom_dataid >= 0, "takes its size from a mesh or a height field"
        else:
            return
        if (rows := np.flatnonzero(ignores & changes.any(axis=(0, 2)))).size:
            raise ConfigError(f"{field}[{rows[0]}] can't be varied, since that element {why}.")

    def _set_constants(self, slots: np.ndarray) -> None:
        try:
            self._batch.set_const(slots)
        except SimulationError as error:
            reason = self._batch.error(int(error.ids[0]))
            if found := re.search(r"body (\d+) is compiled as simple", reason):
                name = self._model.body(int(found[1])).name or f"number {found[1]}"
                reason = (
                    f"MuJoCo compiled the body {name} as simple, which fixes its inertial frame "
                    'and its joints. Add simple="false" to that <body>'
                )
            raise ConfigError(f"The model can't be varied like this: {reason}.") from error


def _check_variable(model: mujoco.MjModel, field: str) -> None:
    if field not in VARIABLE:
        if field not in MODEL_FIELDS and not hasattr(model, str(field)):
            raise ConfigError(unknown("field of MjModel", field, VARIABLE))
        raise ConfigError(
            f"{field} can't differ between slots: set it in build_model. If MuJoCo derives it, "
            f"vary what it comes from. These can differ: {', '.join(VARIABLE)}."
        )
    if not field.startswith("opt.") and not getattr(model, field).size:
        raise ConfigError(f"The simulated model has nothing with a {field} to vary.")
