"""Makes a URDF file, as labs have them, fit for MuJoCo's own importer."""

import copy
import os
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco

from hylo_core import ConfigError
from hylo_envs.robots.meshes import Colour, coloured_parts

# Dummy links have no mass, or an inertia that no body could have. Their frames must stay.
_COMPILER = {
    "boundmass": "1e-4",
    "boundinertia": "1e-8",
    "balanceinertia": "true",
    "fusestatic": "false",
    "discardvisual": "false",
    "strippath": "false",
}


def load_urdf(robot: Element, path: Path) -> Any:
    """Return an MjSpec for the parsed file `path`."""
    if any("xacro" in element.tag for element in robot.iter()):
        raise ConfigError(f"{path} is a xacro template. Expand it: xacro {path.name} > robot.urdf")
    for link in robot.findall("link"):
        for shape in [*link.findall("visual"), *link.findall("collision")]:
            shape.attrib.pop("name", None)  # they repeat, which MuJoCo refuses
            if (mesh := shape.find("geometry/mesh")) is not None:
                link.remove(shape)
                files = coloured_parts(find_mesh(mesh.get("filename", ""), path))
                link.extend([_with_part(shape, *each) for each in files])
    for limit in robot.iter("limit"):
        if float(limit.get("effort", 0)) <= 0:  # exporters write 0 for "unknown"
            limit.attrib.pop("effort", None)
    for settings in robot.findall("mujoco"):
        robot.remove(settings)
    SubElement(SubElement(robot, "mujoco"), "compiler", _COMPILER)
    spec = mujoco.MjSpec.from_string(tostring(robot, "unicode"))
    for each in spec.meshes:
        each.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # a decal has no volume
    return spec


def _with_part(shape: Element, file: Path, colour: Colour | None) -> Element:
    shape = copy.deepcopy(shape)
    shape.findall("geometry/mesh")[0].set("filename", file.as_posix())
    if colour and shape.tag == "visual":
        for material in shape.findall("material"):
            shape.remove(material)
        rgba = " ".join(map(str, colour))
        SubElement(SubElement(shape, "material", name=rgba), "color", rgba=rgba)
    return shape


def find_mesh(name: str, urdf: Path) -> Path:
    """Find `package://name/…` as ROS would, or else in or beside a folder above the file."""
    name = name.replace("\\", "/").removeprefix("file://")
    if not name.startswith("package://"):
        return urdf.parent / name
    package, _, inside = name.removeprefix("package://").partition("/")
    ros = os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep)
    folders = [*urdf.parents, *map(Path, filter(None, ros))]
    # A package's folder is often renamed when it is copied, so its name is tried first, not alone.
    places = [folder / package for folder in folders] + list(urdf.parents)
    for place in places:
        if (place / inside).is_file():
            return place / inside
    raise ConfigError(
        f"{urdf} needs {name}, which is in no folder above it. Put the package {package!r} beside "
        "the file's own, or add the folder that holds it to ROS_PACKAGE_PATH."
    )
