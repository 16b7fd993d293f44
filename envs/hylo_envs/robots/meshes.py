"""Mesh files of any common format, and concave shapes as the convex pieces that MuJoCo collides."""

import json
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core import ConfigError
from hylo_core.formats.cache import cached

MAX_FILE_BYTES = 2**28
_MAX_FACES = 20_000  # for each colour. More make a model slow to compile and to draw
_MAX_FACES_TO_SPLIT = 4000
_MAX_PIECES, _MAX_CORNERS = 16, 48

type Colour = tuple[float, ...]


def coloured_parts(path: Path) -> list[tuple[Path, Colour | None]]:
    """Return a binary STL file for each colour of a mesh file, in the file's own frame."""
    if not path.is_file():
        raise ConfigError(f"There is no mesh file {path}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ConfigError(f"A mesh file may hold {MAX_FILE_BYTES} bytes, and {path} is larger.")

    def convert(folder: Path) -> None:
        parts = _read_by_colour(path)
        folder.mkdir()
        for index, mesh in enumerate(parts.values()):
            _simplified(mesh, _MAX_FACES).export(folder / f"{index}.stl")
        (folder / "colours.json").write_text(json.dumps(list(parts)))

    materials = b"".join(each.read_bytes() for each in material_files(path))
    folder = cached("meshes-1", path.read_bytes() + materials, convert)
    colours = json.loads((folder / "colours.json").read_text())
    return [(folder / f"{index}.stl", rgba and tuple(rgba)) for index, rgba in enumerate(colours)]


def material_files(path: Path) -> list[Path]:
    """An OBJ file keeps its colours in a file beside it."""
    if path.suffix.lower() != ".obj":
        return []
    lines = path.read_text(errors="replace").splitlines()
    named = (path.parent / line[7:].strip() for line in lines if line.startswith("mtllib "))
    return [each for each in named if each.is_file()]


def _read_by_colour(path: Path) -> dict[Colour | None, Any]:
    import trimesh  # slow to import

    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # pycollada's
            scene: Any = trimesh.load_scene(path)
        if scene.units:  # COLLADA names its unit
            scene = scene.convert_units("meters")
        meshes = [each for each in scene.dump() if len(getattr(each, "faces", ()))]
    except Exception as error:  # each format's reader has errors of its own
        raise ConfigError(f"Can't read the mesh {path}: {error!r:.200}") from error
    if not meshes:
        raise ConfigError(f"No triangles could be read from {path}. Save it again, as STL or OBJ.")
    groups = defaultdict(list)
    for mesh in meshes:
        material = getattr(mesh.visual, "material", None)
        rgb = None if material is None else material.main_color[:3]
        colour = None if rgb is None else (*(rgb / 255).round(3).tolist(), 1.0)
        groups[colour].append(trimesh.Trimesh(mesh.vertices, mesh.faces))
    joined = {colour: trimesh.util.concatenate(group) for colour, group in groups.items()}
    if not (parts := {colour: mesh for colour, mesh in joined.items() if len(mesh.vertices) > 3}):
        raise ConfigError(f"The mesh {path} is a single triangle, and MuJoCo needs four corners.")
    return parts


def _simplified(mesh: Any, faces: int) -> Any:
    return mesh.simplify_quadric_decimation(face_count=faces) if len(mesh.faces) > faces else mesh


def convex_pieces(vertices: np.ndarray, faces: np.ndarray) -> list[np.ndarray]:
    """Return the `(k, 3)` corners of each convex piece of a mesh. A convex mesh is one piece."""

    def split(file: Path) -> None:
        import coacd
        import trimesh

        mesh = trimesh.Trimesh(vertices, faces)
        if mesh.is_watertight and abs(mesh.volume) > 0.93 * mesh.convex_hull.volume:
            pieces = [mesh.convex_hull.vertices]
        else:
            mesh = _simplified(mesh, _MAX_FACES_TO_SPLIT)
            coacd.set_log_level("error")
            found = coacd.run_coacd(
                coacd.Mesh(mesh.vertices, mesh.faces),
                threshold=0.06,
                max_convex_hull=_MAX_PIECES,
                mcts_nodes=8,
                mcts_iterations=30,
                mcts_max_depth=2,
                resolution=1000,
                preprocess_resolution=40,
                decimate=True,
                max_ch_vertex=_MAX_CORNERS,
                seed=0,
            )
            pieces = [corners for corners, _ in found]
        file.write_text(json.dumps([np.round(each, 6).tolist() for each in pieces]))

    file = cached("pieces-1", vertices.tobytes() + faces.tobytes(), split)
    return [np.array(each) for each in json.loads(file.read_text())]
