"""MuJoCo's shapes as triangles. They are cut up as in its own renderer, which lights vertices."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import mujoco
import numpy as np

from hylo_core.formats.cache import cached

_KIND = mujoco.mjtGeom
_MAX_PLANE_CELLS = 16  # to each side of its middle
# The levels of detail: the most triangles that a shape has at each. Depth is drawn at the last.
DETAILS = (40, 120, 400, 1500, 20_000)
_CREASE = 0.8  # the cosine beyond which MuJoCo takes a mesh's edge to be sharp


class Shape(NamedTuple):
    vertices: np.ndarray  # `(v, 4)`: a position, and which end of a capsule it is on
    triangles: np.ndarray  # `(t, 3)`, anticlockwise from outside
    normals: np.ndarray  # `(t, 3, 3)`, at each corner
    uv: np.ndarray  # `(t, 3, 2)`


def joined(*shapes: Shape) -> Shape:
    firsts = np.cumsum([0, *(len(each.vertices) for each in shapes)])
    moved = [
        each._replace(triangles=each.triangles + at)
        for each, at in zip(shapes, firsts, strict=False)
    ]
    return Shape(*map(np.concatenate, zip(*moved, strict=True)))


def _sheet(position: Any, normal: Any, uv: Any, end: Any = 0.0) -> Shape:
    """Each argument has components that are `(rows, columns)` grids, or constants."""
    grid = np.stack(np.broadcast_arrays(*position, end, *normal, *uv), axis=-1).astype(float)
    index, points = np.arange(grid[..., 0].size).reshape(grid.shape[:2]), grid.reshape(-1, 9)
    a, b, c, d = (
        each.ravel() for each in (index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:])
    )
    triangles = np.concatenate([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
    corners = points[triangles]
    solid = corners[..., :3] + corners[..., 3:4] * (0, 0, 1)
    out = np.cross(solid[:, 1] - solid[:, 0], solid[:, 2] - solid[:, 0])
    facing = (out * corners[..., 4:7].sum(axis=1)).sum(axis=1)
    triangles = np.where(facing[:, None] < 0, triangles[:, ::-1], triangles)[np.abs(facing) > 1e-12]
    return Shape(points[:, :4], triangles, points[triangles, 4:7], points[triangles, 7:])


def primitive(kind: int, model: mujoco.MjModel, detail: int) -> tuple[Shape, float]:
    """Return it at a size of 1, and how far it is on average from the one that MuJoCo draws."""
    quality = model.vis.quality
    slices = min(quality.numslices, round(math.sqrt(1.3 * detail)))
    if kind == _KIND.mjGEOM_BOX:
        return _box(quality.numquads), 0
    if slices == quality.numslices:
        return _round(kind, slices, quality.numstacks, quality.numstacks), 0
    stacks = min(quality.numstacks, 2 * (slices // 4 + 1))
    return _round(kind, slices, stacks, 1), 1 - math.cos(math.pi / slices)


def _round(kind: int, slices: int, stacks: int, side_stacks: int) -> Shape:
    u, rings = np.linspace(0, 1, slices + 1)[:, None], stacks // 2
    cos, sin = np.cos(math.tau * u), np.sin(math.tau * u)
    cos[-1], sin[-1] = cos[0], sin[0]  # exactly, or the seam could show

    def ball(up: np.ndarray, v: np.ndarray, end: float = 0) -> Shape:
        point = cos * np.cos(up), sin * np.cos(up), np.sin(up)
        return _sheet(point, point, (u, v), end)

    along, out = np.linspace(-1, 1, stacks + 1), np.linspace(0, 1, rings + 1)
    if kind in (_KIND.mjGEOM_SPHERE, _KIND.mjGEOM_ELLIPSOID):
        return ball(along * math.pi / 2, (1 - along) / 2)
    along = np.linspace(-1, 1, side_stacks + 1)
    if kind == _KIND.mjGEOM_CAPSULE:
        caps = ball(out * math.pi / 2, 1 - out, 1), ball(-out * math.pi / 2, out, -1)
        return joined(_sheet((cos, sin, 0), (cos, sin, 0), (u, (1 - along) / 2), along), *caps)
    x, y = cos * out, sin * out
    lids = (_sheet((x, y, z), (0, 0, z), ((x + 1) / 2, (y + 1) / 2)) for z in (1, -1))
    return joined(_sheet((cos, sin, along), (cos, sin, 0), (u, (1 - along) / 2)), *lids)


def _box(quads: int) -> Shape:
    b = np.linspace(-1, 1, quads + 1)
    a, faces = b[:, None], []
    for axis, side in ((2, 1), (2, -1), (0, 1), (0, -1), (1, -1), (1, 1)):
        point: list[object] = [a, b]
        point.insert(axis, side)
        faces.append(_sheet(point, side * np.eye(3)[axis], ((a + 1) / 2, (1 - b) / 2)))
    return joined(*faces)


def plane(size: np.ndarray, far: float) -> Shape:
    lines, shares = [], []
    for half in size[:2]:
        if half > 0:
            spacing = max(size[2], half / _MAX_PLANE_CELLS)
            cells = int(half / spacing) // 2
            inner = 2 * spacing * np.arange(-cells, cells + 1)
            lines.append(np.unique([-half, *inner, half]))
            shares.append((lines[-1] / half + 1) / 2)
        else:  # it is endless, and needs detail only nearby
            steps = np.linspace(-1, 1, 2 * _MAX_PLANE_CELLS + 1)
            lines.append(far * np.sinh(7 * steps) / np.sinh(7))
            shares.append(lines[-1] / 2)
    v = (1 if size[1] > 0 else 0) - shares[1]
    return _sheet((lines[0][:, None], lines[1], 0), (0, 0, 1), (shares[0][:, None], v))


def mesh(
    model: mujoco.MjModel, index: int, size: np.ndarray, is_textured: bool, detail: int
) -> tuple[Shape, float]:
    """Return it with at most `detail` triangles, and the metres by which that is off."""

    def rows(field: str, kind: str) -> np.ndarray:
        first, count = (getattr(model, f"mesh_{kind}{each}")[index] for each in ("adr", "num"))
        return getattr(model, f"mesh_{field}")[first : first + count]

    vertices, faces = rows("vert", "vert").astype(float), rows("face", "face")
    has_uv = is_textured and model.mesh_texcoordadr[index] >= 0
    normals, flat = (
        rows("normal", "normal")[rows("facenormal", "face")],
        _face_normals(vertices, faces),
    )
    normals = np.where((normals * flat).sum(axis=2, keepdims=True) >= _CREASE, normals, flat)
    error: Any = 0
    if not has_uv and len(faces) > detail:
        vertices, faces, normals, error = _simplified(vertices, faces, normals, detail)
    uv = vertices[faces, :2] * (0.5, -0.5) / size[:2]
    if has_uv:
        uv = rows("texcoord", "texcoord")[rows("facetexcoord", "face")]
    return Shape(np.pad(vertices, ((0, 0), (0, 1))), faces, normals, uv), error


def _face_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = vertices[faces].swapaxes(0, 1)
    out = np.cross(b - a, c - a)[:, None]
    return out / np.maximum(np.linalg.norm(out, axis=2, keepdims=True), 1e-30)


def _simplified(
    vertices: np.ndarray, faces: np.ndarray, normals: np.ndarray, detail: int
) -> tuple[np.ndarray, ...]:
    """Return vertices, faces, normals and the error."""

    def write(path: Path) -> None:
        import trimesh
        from scipy.spatial import KDTree

        whole = trimesh.Trimesh(vertices, faces)
        small = whole.simplify_quadric_decimation(face_count=detail)
        # Each corner is lit like the nearest old one that faced its way.
        old, new = (
            np.dstack(
                [each.triangles, np.repeat(each.face_normals[:, None], 3, 1) * whole.scale / 10]
            )
            for each in (whole, small)
        )
        lit = normals.reshape(-1, 3)[KDTree(old.reshape(-1, 6)).query(new)[1]]
        with path.open("wb") as file:
            np.savez(file, small.vertices, small.faces, lit, _gap(whole, small))

    inputs = b"".join(each.tobytes() for each in (vertices, faces, normals))
    with np.load(cached(f"simplified-2-{detail}", inputs, write)) as file:
        return tuple(file.values())


def _gap(whole: Any, small: Any) -> float:
    """Return how far most of a surface is from its simplified one, in which it may have a hole."""
    from scipy.spatial import KDTree
    from trimesh.sample import sample_surface

    if not small.area > 0:
        return math.inf
    (asked, own), (offered, faces) = (
        sample_surface(*each, seed=0)[:2] for each in ((whole, 500), (small, 8000))
    )
    # With its normal, so that a point isn't taken for one on the far side of a thin wall.
    spacing, normals = math.sqrt(small.area / len(offered)), small.face_normals[faces]
    tree = KDTree(np.hstack([offered, 2 * spacing * normals]))
    distances, nearest = tree.query(np.hstack([asked, 2 * spacing * whole.face_normals[own]]))
    off_plane = np.abs(((asked - offered[nearest]) * normals[nearest]).sum(axis=1))
    return float(np.percentile(np.maximum(off_plane, distances - 2 * spacing), 90))
