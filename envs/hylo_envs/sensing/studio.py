"""The model that cameras see, posed like some slots of the simulation. Renderers draw this."""

import copy
import functools
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

POSE_FIELDS = ("qpos", "mocap_pos", "mocap_quat")
ROWS = 64  # slots at a time, so that its memory doesn't grow with the batch
_PLACED = """xpos xmat geom_xpos geom_xmat site_xpos site_xmat cam_xpos cam_xmat light_xpos
    light_xdir""".split()  # noqa: SIM905
# MuJoCo derives these for cameras and lights that track a body.
_DERIVED = ("cam_pos0", "cam_poscom0", "cam_mat0", "light_pos0", "light_poscom0", "light_dir0")
_KINDS = {
    "body": mujoco.mjtObj.mjOBJ_BODY,
    "jnt": mujoco.mjtObj.mjOBJ_JOINT,
    "geom": mujoco.mjtObj.mjOBJ_GEOM,
    "site": mujoco.mjtObj.mjOBJ_SITE,
    "cam": mujoco.mjtObj.mjOBJ_CAMERA,
    "light": mujoco.mjtObj.mjOBJ_LIGHT,
    "mat": mujoco.mjtObj.mjOBJ_MATERIAL,
}


class Studio:
    """It shows `drawn`, which follows `simulated` by name, or else `simulated` itself."""

    def __init__(self, simulated: mujoco.MjModel, drawn: mujoco.MjModel | None, slots: int) -> None:
        self.model = model = copy.copy(simulated) if drawn is None else drawn
        self._is_twin = drawn is not None
        # MuJoCo would otherwise skip a pose that was zero when it compiled.
        model.geom_sameframe[:] = model.site_sameframe[:] = 0
        off = mujoco.mjtDisableBit
        model.opt.disableflags |= off.mjDSBL_CONTACT | off.mjDSBL_CONSTRAINT | off.mjDSBL_SENSOR
        model.opt.enableflags = 0
        self._shared = functools.cache(functools.partial(_shared, simulated, model))
        theirs, ours = self._shared("geom")
        model.geom_size[ours], model.geom_pos[ours] = (
            simulated.geom_size[theirs],
            simulated.geom_pos[theirs],
        )
        self.batch: Any = Batch(model, min(slots, ROWS), 1, False)  # one thread survives a fork
        self._data = {name: self.batch.bind(name) for name in (*POSE_FIELDS, *_PLACED)}
        self.varied: dict[str, np.ndarray] = {}
        self.count = 0  # of the rows in use

    def load(self, physics: Any, slots: np.ndarray) -> None:
        """Take on the state and the model of at most ROWS `slots`. Call `place` afterwards."""
        self.count = len(slots)
        for field in POSE_FIELDS:
            self.data(field)[...] = getattr(physics, field)[slots]
        for field, rows in self.varied.items():
            rows[: self.count] = getattr(self.model, field)
        for field, values in self._own_fields(physics):
            if not self._is_twin:
                self.vary(field)[...] = values[slots]
            elif len((shared := self._shared(field.partition("_")[0]))[0]):
                self.vary(field)[:, shared[1]] = values[slots][:, shared[0]]

    def _own_fields(self, physics: Any) -> Iterable[tuple[str, np.ndarray]]:
        fields = dict(physics.variations.fields)
        if fields:
            derived = {name: physics.batch.expanded(name) for name in _DERIVED}
            fields |= {name: values for name, values in derived.items() if values is not None}
        return [each for each in fields.items() if each[0].partition("_")[0] in _KINDS]

    def place(self) -> None:
        """Work out where everything is."""
        self.batch.forward(np.arange(self.count), int(mujoco.mjtStage.mjSTAGE_POS))

    def vary(self, field: str) -> np.ndarray:
        """Return a writable `(count, …)` field of the model. `load` puts it back."""
        if field not in self.varied:
            self.varied[field] = self.batch.expand(field)
        return self.varied[field][: self.count]

    def field(self, name: str) -> np.ndarray:
        """Return a `(count, …)` field of the model, for reading."""
        if name in self.varied:
            return self.varied[name][: self.count]
        values = getattr(self.model, name)
        return np.broadcast_to(values, (self.count, *values.shape))

    def data(self, field: str) -> np.ndarray:
        return self._data[field][: self.count]

    def colours(self, kind: str) -> np.ndarray:
        """Return the `(count, n, 4)` colour of each geom or site. Its own beats its material's."""
        own, materials = self.field(f"{kind}_rgba"), self.field(f"{kind}_matid")
        if not self.model.nmat:
            return own
        is_unset = (own == (0.5, 0.5, 0.5, 1)).all(axis=2) & (materials >= 0)
        theirs = self.field("mat_rgba")[np.arange(self.count)[:, None], materials]
        return np.where(is_unset[..., None], theirs, own)


def _shared(one: mujoco.MjModel, other: mujoco.MjModel, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows, in each model, of the elements that have the same name in both."""
    names = (mujoco.mj_id2name(one, _KINDS[kind], i) for i in range(getattr(one, f"n{kind}")))
    others = np.array([mujoco.mj_name2id(other, _KINDS[kind], name or "") for name in names], int)
    return np.flatnonzero(others >= 0), others[others >= 0]
