"""The things of a model that cameras may see, with all about them that no episode changes."""

import functools
from collections.abc import Callable

import mujoco
import numpy as np

from hylo_envs.sensing.raster import shapes
from hylo_envs.sensing.raster.arrays import Geometry
from hylo_envs.sensing.raster.support import VISIBLE_GROUPS

_KIND = mujoco.mjtGeom
ONE, ZERO = 3, 4
# What scales a shape along x, y and z, and parts a capsule's ends: columns of its size, or those.
_SCALED_BY = {
    int(_KIND.mjGEOM_SPHERE): (0, 0, 0, ZERO),
    int(_KIND.mjGEOM_CAPSULE): (0, 0, 0, 1),
    int(_KIND.mjGEOM_CYLINDER): (0, 0, 1, ZERO),
    int(_KIND.mjGEOM_ELLIPSOID): (0, 1, 2, ZERO),
    int(_KIND.mjGEOM_BOX): (0, 1, 2, ZERO),
}


class Catalogue:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self._primitive = model, functools.cache(shapes.primitive)
        self._seen = {
            kind: np.flatnonzero(getattr(model, f"{kind}_group") < VISIBLE_GROUPS)
            for kind in ("geom", "site")
        }
        kinds, sizes, materials, bodies = map(self._field, ("_type", "_size", "_matid", "_bodyid"))
        meshes = np.append(model.geom_dataid[self._seen["geom"]], self._seen["site"] * 0 - 1)
        textures = np.append(model.mat_texid[:, mujoco.mjtTextureRole.mjTEXROLE_RGB], -1)[materials]
        unscaled = ONE, ONE, ONE, ZERO
        self.scaled_by = np.array(
            [_SCALED_BY.get(k, unscaled) for k in kinds.tolist()], int
        ).reshape(-1, 4)
        # Those whose texture is projected from above, for want of coordinates.
        has_no_uv = (kinds == int(_KIND.mjGEOM_MESH)) & (
            np.append(model.mesh_texcoordadr, 0)[np.minimum(meshes, model.nmesh)] < 0
        )
        self.is_mapped_flat = has_no_uv | (kinds == int(_KIND.mjGEOM_PLANE)) & ~sizes[:, :2].all(
            axis=1
        )
        self.shape_at = np.zeros((len(kinds), len(shapes.DETAILS)), int)  # each level of detail
        self.errors = np.zeros(self.shape_at.shape)  # at a scale of 1. The finest counts as exact
        made: list[shapes.Shape] = []
        for thing, facts in enumerate(
            zip(kinds.tolist(), sizes, meshes, textures >= 0, strict=True)
        ):
            for level, detail in enumerate(shapes.DETAILS):
                shape, error = self._shape(*facts, detail)
                self.errors[thing, level] = error * (detail < shapes.DETAILS[-1])
                if not level or len(shape.triangles) != len(made[-1].triangles):
                    made.append(shape)
                self.shape_at[thing, level] = len(made) - 1
        whole = shapes.joined(*made or [self._primitive(int(_KIND.mjGEOM_BOX), model, 1)[0]])
        counts = np.array([(0, 0), *((len(each.vertices), len(each.triangles)) for each in made)])
        owners = self.shape_at[:, -1].searchsorted(np.arange(len(made)))
        self.geometry = Geometry(
            whole.vertices,
            whole.triangles.astype(np.uint32),
            whole.normals.astype(np.float32),
            whole.uv.astype(np.float32),
            counts[:, 0].cumsum(),
            counts[:, 1].cumsum(),
            np.repeat(owners, counts[1:, 1]).astype(np.uint32),
            bodies.astype(np.int32),
            np.append(model.geom_castshadow[self._seen["geom"]] != 0, self._seen["site"] < 0),
        )

    def _field(self, name: str) -> np.ndarray:
        return self.gather(lambda field: getattr(self._model, field)[None], name)[0]

    def gather(self, read: Callable[[str], np.ndarray], suffix: str = "") -> np.ndarray:
        """Return `(rows, things, …)` from `read("geom" + suffix)`, and the same for sites."""
        parts = [
            read(kind + suffix).take(ids, axis=1)
            for kind, ids in self._seen.items()
            if ids.size or kind == "geom"
        ]
        return np.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]

    def _shape(
        self, kind: int, size: np.ndarray, mesh: int, is_textured: bool, detail: int
    ) -> tuple[shapes.Shape, float]:
        if kind == _KIND.mjGEOM_PLANE:
            return shapes.plane(size, self._model.stat.extent * self._model.vis.map.zfar), 0
        if kind == _KIND.mjGEOM_MESH:
            return shapes.mesh(self._model, mesh, size, is_textured, detail)
        return self._primitive(kind, self._model, detail)
