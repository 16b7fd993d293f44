"""From a Menagerie name, a file or an MjSpec to an MjSpec of our own."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.robots.skeleton import HINGE
from hylo_envs.robots.urdf import load_urdf

_USER_SIZES = [name for name in dir(mujoco.MjSpec) if name.startswith("nuser")]


def load_model(source: Any, what: str) -> Any:
    """`source` is what `read_source` returns, and `what` names it in errors."""
    if isinstance(source, str):
        source = _from_menagerie(source, what)
    if not isinstance(source, Path):
        return source.copy()
    if not source.is_file():
        raise ConfigError(f"There is no file {source} for the {what}.")
    with blaming(what):
        root = parse_xml(source)
        if root is not None and root.tag == "robot":  # URDF, which is often saved as .xml too
            return load_urdf(root, source)
        if root is not None and _drop_repeated_assets(root):
            spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, "unicode"))
            spec.modelfiledir = f"{source.parent}/"
        else:
            spec = mujoco.MjSpec.from_file(str(source))
    # A fragment leaves its unit to the file that includes it, and no robot's hinges all stop at 7°.
    spans = [np.abs(each.range).max() for each in spec.joints if each.type == HINGE]
    if 0 < max(spans, default=0) < 7:
        spec.compiler.degree = False
    return spec


def parse_xml(path: Path) -> ElementTree.Element | None:
    """Return None for a file that only MuJoCo's reader may open, such as an archive."""
    try:
        return ElementTree.fromstring(path.read_bytes().lstrip())
    except ElementTree.ParseError as error:
        if path.suffix.lower() in (".urdf", ".xacro"):
            raise ConfigError(f"{path} is no well-formed XML: {error}.") from error
        return None


def _drop_repeated_assets(root: ElementTree.Element) -> bool:
    """Files written for robosuite may repeat a name, since it keeps the first of each."""
    seen, has_dropped = set(), False
    for assets in root.findall("asset"):
        for asset in list(assets):
            if (key := (asset.tag, asset.get("name"))) in seen and key[1]:
                assets.remove(asset)
                has_dropped = True
            seen.add(key)
    return has_dropped


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    try:
        yield
    except ConfigError:
        raise
    except ValueError as error:
        raise ConfigError(f"MuJoCo can't load the {what}: {error}") from error


def match_settings(leader: Any, *others: Any) -> None:
    """Give `others` the settings of `leader`. MuJoCo warns of any that differ when it attaches."""
    for size in _USER_SIZES:
        largest = max(getattr(spec, size) for spec in (leader, *others))
        for spec in (leader, *others):
            setattr(spec, size, largest)
    for spec in others:
        spec.option, spec.visual, spec.stat = leader.option, leader.visual, leader.stat
        spec.memory, spec.njmax, spec.nconmax = leader.memory, leader.njmax, leader.nconmax
        spec.nkey = leader.nkey


def _from_menagerie(name: str, what: str) -> Path:
    """The maker's name may be left out, so "UR5e" is universal_robots_ur5e."""
    import mujoco_menagerie as menagerie

    def plain(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    names = menagerie.names()
    endings = {
        each: [plain("".join(each.split("_")[start:])) for start in range(each.count("_") + 1)]
        for each in names
    }
    found = [name] if name in names else [each for each in names if plain(name) in endings[each]]
    if len(found) > 1:
        raise ConfigError(f"The {what} {name!r} could be any of {found}. Give its whole name.")
    if not found:
        raise ConfigError(f"{unknown(what, name, names)} A file's path needs its suffix.")
    try:
        model = menagerie.get(found[0])
        return Path(model.xml(model.default_model))
    except menagerie.MenagerieError as error:
        raise ConfigError(f"Can't get {found[0]} from MuJoCo Menagerie: {error}") from error
