"""A compiled model at rest, and the questions that finding its parts asks of it."""

import itertools
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown

HINGE, SLIDE, FREE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{n}")) for n in ("HINGE", "SLIDE", "FREE")
)
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


class Skeleton:
    """A *link* is a body that has a joint, with all that is fixed to it. It has that body's id."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        self.is_solid = (model.geom_contype | model.geom_conaffinity) != 0
        self.pose([], [])

    def pose(self, joints: Any, positions: Any) -> Any:
        """Move these joints, and return the data."""
        self.data.qpos[self.model.jnt_qposadr[joints]] = positions
        mujoco.mj_kinematics(self.model, self.data)
        return self.data

    def find(self, kind: str, name: str) -> int:
        element = getattr(self.model, kind)
        count = getattr(self.model, {"joint": "njnt"}.get(kind, f"n{kind}"))
        names = [element(index).name for index in range(count)]
        if not name or name not in names:
            raise ConfigError(f"In robot: {unknown(kind, name, [*filter(None, names)])}")
        return names.index(name)

    def names(self, joints: Iterable[int]) -> list[str]:
        return [self.model.joint(joint).name for joint in joints]

    def joints_above(self, body: int) -> list[int]:
        """Return the joints that move `body`, from the base outwards."""
        joints: list[int] = []
        while body:
            joints[:0] = np.flatnonzero(self.model.jnt_bodyid == body).tolist()
            body = self.model.body_parentid[body]
        return joints

    def path_to(self, joint: int) -> list[int]:
        """Return the joints from the base to `joint`, with it."""
        return [each for each in self.joints_above(self.link_of(joint)) if each <= joint]

    def joints_below(self, joint: int) -> list[int]:
        return [each for each in range(joint + 1, self.model.njnt) if joint in self.path_to(each)]

    def link_of(self, joint: int) -> int:
        return int(self.model.jnt_bodyid[joint])

    def geoms_of(self, link: int, solid: bool = True) -> np.ndarray:
        on_link = self.model.body_weldid[self.model.geom_bodyid] == link
        return np.flatnonzero(on_link & (self.is_solid | (not solid)))

    def mesh_of(self, geom: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a mesh geom's vertices, in its own frame, and its faces."""
        model, mesh = self.model, self.model.geom_dataid[geom]
        return (
            model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]],
            model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]],
        )

    def points(self, geoms: Iterable[int]) -> np.ndarray:
        """Return `(k, 3)` points in the world that span these geoms, always in the same order."""
        model, data, points = self.model, self.data, [np.empty((0, 3))]
        for geom in geoms:
            if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
                own = self.mesh_of(geom)[0]
            else:
                own = _CORNERS * model.geom_aabb[geom, 3:]
            points.append(own @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
        return np.concatenate(points)

    def joints_of_tendon(self, tendon: int) -> np.ndarray:
        """Return the joints that a fixed tendon sums. A spatial one has none."""
        model, first = self.model, self.model.tendon_adr[tendon]
        wraps = slice(first, first + model.tendon_num[tendon])
        is_joint = model.wrap_type[wraps] == int(mujoco.mjtWrap.mjWRAP_JOINT)
        return np.asarray(model.wrap_objid[wraps][is_joint])

    def actuators_of(self, joint: int) -> list[int]:
        """Return the actuators that drive `joint`, directly or through a fixed tendon."""
        model, found = self.model, []
        for actuator, (kind, target) in enumerate(
            zip(model.actuator_trntype, model.actuator_trnid[:, 0], strict=True)
        ):
            if kind == mujoco.mjtTrn.mjTRN_TENDON:
                drives = joint in self.joints_of_tendon(target)
            else:
                drives = kind == mujoco.mjtTrn.mjTRN_JOINT and target == joint
            if drives:
                found.append(actuator)
        return found


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


def quat_of(axes: np.ndarray) -> np.ndarray:
    """Return a rotation matrix as wxyz."""
    quat = np.zeros(4)
    mujoco.mju_mat2Quat(quat, axes.ravel())
    return quat
