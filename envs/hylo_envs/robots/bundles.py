"""A model file with all the files that it needs, as one zip archive that opens anywhere."""

import hashlib
import io
import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from hylo_core import ConfigError
from hylo_core.formats.cache import cached
from hylo_envs.robots.meshes import material_files
from hylo_envs.robots.sources import load_model, parse_xml
from hylo_envs.robots.urdf import find_mesh

_MAX_BYTES = 2**31  # once it is unpacked

type Files = dict[str, bytes]  # by their place in the archive. The first is the model


def pack(source: Any) -> bytes:
    """`source` is a path or an MjSpec. The same files give the same bytes, wherever they are."""
    files = _files_of(source)

    def write(path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in files.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)

    contents = [(name, hashlib.sha256(data).digest()) for name, data in files.items()]
    return cached("bundles-1", repr(contents).encode(), write).read_bytes()


def unpack(bundle: bytes, folder: Path | None = None) -> Path:
    """Return the model's path in `folder`, or else in the cache."""
    try:
        with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MAX_BYTES:
                raise ConfigError(f"A stored model may hold {_MAX_BYTES} bytes, and this has more.")
            if folder:
                archive.extractall(folder)
            return (folder or cached("models-1", bundle, archive.extractall)) / archive.namelist()[
                0
            ]
    except (zipfile.BadZipFile, IndexError) as error:
        raise ConfigError(f"A stored model is damaged: {error}") from error


def _files_of(source: Any) -> Files:
    if not isinstance(source, Path):
        return _as_mujoco_archive(source.copy())
    root = parse_xml(source) if source.suffix.lower() in (".xml", ".urdf", ".mjcf") else None
    if root is None:
        return _laid_out([source, *material_files(source)])
    if root.tag == "robot":
        return _urdf_files(root, source)
    needed = _mjcf_files(source)
    return _laid_out(needed) if needed else _as_mujoco_archive(load_model(source, "model"))


def _laid_out(paths: list[Path], under: str = "") -> Files:
    paths = [Path(os.path.normpath(path)) for path in paths]
    top = os.path.commonpath([path.parent for path in paths])
    return {under + path.relative_to(top).as_posix(): path.read_bytes() for path in paths}


def _urdf_files(robot: ElementTree.Element, path: Path) -> Files:
    meshes: Files = {}
    names: dict[Path, str] = {}
    for mesh in robot.findall("link/*/geometry/mesh"):
        if (file := find_mesh(mesh.get("filename", ""), path)) not in names:
            own = _laid_out([file, *material_files(file)], f"meshes/{len(names)}/")
            names[file], meshes = next(iter(own)), meshes | own
        mesh.set("filename", names[file])
    return {path.name: ElementTree.tostring(robot)} | meshes


def _mjcf_files(path: Path) -> list[Path]:
    """Return every file that it may mean by a name, or none if it has an absolute path."""
    documents, folders, names = [path], {""}, set()
    for document in documents:
        if (root := parse_xml(document)) is None:
            return []
        for element in root.iter():
            folders |= {
                value
                for key, value in element.items()
                if key.endswith("dir") and element.tag == "compiler"
            }
            names |= {value for key, value in element.items() if key.startswith("file")}
            if element.tag in ("include", "model"):
                tried = (each.parent / element.get("file", "") for each in (path, document))
                documents += [
                    each
                    for each in dict.fromkeys(tried)
                    if each.is_file() and each not in documents
                ]
    if any(Path(each).is_absolute() for each in names | folders):
        return []
    bases = {document.parent for document in documents}
    tried = (base / folder / name for base in bases for folder in folders for name in names)
    return documents + sorted(each for each in tried if each.is_file())


def _as_mujoco_archive(spec: Any) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        spec.encode(f"{folder}/model.mjz", spec.compile())
        with zipfile.ZipFile(f"{folder}/model.mjz") as archive:  # whose dates would differ
            names = sorted(archive.namelist(), key=lambda name: (not name.endswith(".xml"), name))
            return {name: archive.read(name) for name in names}
