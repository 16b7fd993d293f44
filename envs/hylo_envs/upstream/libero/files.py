"""LIBERO's task files, read without importing it: that would prompt, and load torch."""

from __future__ import annotations

import functools
import importlib.util
import pickletools
import re
import runpy
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hylo_core import EnvironmentFault, MissingDependencyError

INIT_STATES = 50
_VALUES = ("BININT", "BINUNICODE")  # the opcodes of integers and strings


class Problem(NamedTuple):
    """What one BDDL file says."""

    name: str
    goal: str
    objects: tuple[str, ...]

    @property
    def instruction(self) -> str:
        """The one in the file's name, which evaluators send. That inside it often differs."""
        return re.sub(r"^[A-Z_]+SCENE\d+_", "", self.name).replace("_", " ")


def package() -> Path:
    spec = importlib.util.find_spec("libero")
    for place in (spec and spec.submodule_search_locations) or ():
        if Path(place, "libero", "bddl_files").is_dir():
            return Path(place, "libero")
    raise MissingDependencyError("This runtime has no LIBERO. Run: hylo-gym runtime install libero")


def bddl_file(suite: str, name: str) -> Path:
    return package() / "bddl_files" / suite / f"{name}.bddl"


@functools.lru_cache(maxsize=None)
def problems(suite: str) -> tuple[Problem, ...]:
    """Return a suite's tasks, in LIBERO's order."""
    listing = runpy.run_path(str(package() / "benchmark" / "libero_suite_task_map.py"))
    return tuple(_read_problem(suite, name) for name in listing["libero_task_map"][suite])


def _read_problem(suite: str, name: str) -> Problem:
    text = " ".join(bddl_file(suite, name).read_text("utf-8").split())
    (goal,) = re.findall(r"\(:goal (.*?) ?\) ?\)$", text)
    (objects,) = re.findall(r"\(:objects (.*?)\)", text)
    return Problem(name, goal, tuple(re.sub(r"- \S+", "", objects).lower().split()))


def init_states(suite: str, name: str) -> np.ndarray:
    return read_pickled_array(package() / "init_files" / suite / f"{name}.pruned_init")


def read_pickled_array(file: Path) -> np.ndarray:
    """Return the float64 matrix that `torch.save` wrote. Its opcodes are listed, never run."""
    try:
        with zipfile.ZipFile(file) as archive:
            (member,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
            opcodes = pickletools.genops(archive.read(member))
        arguments = [argument for opcode, argument, _ in opcodes if opcode.name.startswith(_VALUES)]
        # NumPy pickles an empty array's shape, a version, and then the real shape.
        shape = [argument for argument in arguments if isinstance(argument, int)][2:4]
        data = max((argument for argument in arguments if isinstance(argument, str)), key=len)
        return np.frombuffer(data.encode("latin-1"), "<f8").reshape(shape)
    except (ValueError, zipfile.BadZipFile) as error:
        raise EnvironmentFault(f"{file} doesn't hold LIBERO's init states: {error}") from error
