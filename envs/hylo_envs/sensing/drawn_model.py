"""A second model that is drawn in place of the simulated one, and follows it by name."""

import functools
from collections.abc import Iterable, Iterator

import mujoco
import numpy as np

POSE_FIELDS = ("qpos", "mocap_pos", "mocap_quat")
_ALWAYS_FOLLOWED = ("geom_size", "geom_pos")
_KINDS = {
    "body": mujoco.mjtObj.mjOBJ_BODY,
    "jnt": mujoco.mjtObj.mjOBJ_JOINT,
    "geom": mujoco.mjtObj.mjOBJ_GEOM,
    "site": mujoco.mjtObj.mjOBJ_SITE,
    "cam": mujoco.mjtObj.mjOBJ_CAMERA,
    "light": mujoco.mjtObj.mjOBJ_LIGHT,
    "mat": mujoco.mjtObj.mjOBJ_MATERIAL,
}


class DrawnModel:
    def __init__(self, simulated: mujoco.MjModel, drawn: mujoco.MjModel) -> None:
        # MuJoCo would otherwise skip a pose that was zero when it compiled.
        drawn.geom_sameframe[:] = drawn.site_sameframe[:] = 0
        self._shared = functools.cache(functools.partial(_shared, simulated, drawn))

    def followed(self, varied: Iterable[str]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Yield each field to copy, with its rows in the simulated model and in the drawn one."""
        for field in dict.fromkeys((*_ALWAYS_FOLLOWED, *varied)):
            if (kind := field.partition("_")[0]) in _KINDS:
                yield field, *self._shared(kind)


def _shared(one: mujoco.MjModel, other: mujoco.MjModel, kind: str) -> tuple[np.ndarray, np.ndarray]:
    names = (mujoco.mj_id2name(one, _KINDS[kind], i) for i in range(getattr(one, f"n{kind}")))
    others = np.array([mujoco.mj_name2id(other, _KINDS[kind], name or "") for name in names], int)
    return np.flatnonzero(others >= 0), others[others >= 0]
