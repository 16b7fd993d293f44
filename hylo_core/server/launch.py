"""The command that starts a child server, under this interpreter or another."""

import importlib.util
import inspect
import json
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from hylo_core.batch.factories import Factory
from hylo_core.protocol.errors import ConfigError, MissingDependencyError
from hylo_core.server import runtimes
from hylo_core.server.runtimes import Runtime
from hylo_core.server.wire import LOADING

_LENT = ("hylo_core", "hylo_envs", "hylo_gym.envs")
_BOOTSTRAP = Path(__file__).with_name("bootstrap.py")


@dataclass(frozen=True)
class Launch:
    """A server's command line, the folder it starts in, and variables to add for it."""

    command: tuple[str, ...]
    folder: str
    variables: Mapping[str, str]

    def environ(self) -> dict[str, str]:
        return {**os.environ, **self.variables}


def launch_of(
    factory: Factory,
    keywords: Mapping[str, Any],
    python: str | os.PathLike[str] | None = None,
    variables: Mapping[str, str] | None = None,
    *,
    is_private: bool = True,
) -> Launch:
    """Return how to serve `factory` on stdio under a runtime or interpreter, or under this one."""
    if LOADING in os.environ:
        raise ConfigError(
            "Importing the factory's file starts workers, which would import it again without "
            'end. Put that code under `if __name__ == "__main__":`.'
        )
    reference = reference_to(factory)
    settings = {
        "factory": reference,
        "keywords": as_json(keywords),
        "is_private": is_private,
        "lent": {name: _file_of(name) for name in _LENT} if python else {},
        "path_before": [] if python else list(map(str, sys.path)),
        "path_after": _folders_of(reference) if python else [],
    }
    runtime = _find_runtime(os.fspath(python)) if python else Runtime(python=sys.executable)
    command = runtime.python, str(_BOOTSTRAP), json.dumps(settings)
    return Launch(command, str(Path.cwd()), {**runtime.variables, **(variables or {})})


def _find_runtime(name: str) -> Runtime:
    """Return the runtime of that name, or else the interpreter at that place."""
    runtime = runtimes.find(name)
    try:
        if runtime is None:
            return Runtime(python=find_interpreter(name))
        find_interpreter(runtime.python)
    except ConfigError as error:
        if not runtimes.is_name(name):
            raise
        problem = f"{error} It was the runtime" if runtime else "There is no runtime"
        raise MissingDependencyError(
            f"{problem} {name!r}. Run `hylo-gym runtime install {name}`, or adopt a virtualenv "
            f"of your own with `hylo-gym runtime add {name} --python PATH`."
        ) from None
    return runtime


def find_interpreter(python: str | os.PathLike[str]) -> str:
    """Return the interpreter at a path, on PATH, or in a virtualenv's folder."""
    path = Path(python).expanduser()
    for candidate in (path, path / "bin" / "python", path / "Scripts" / "python.exe"):
        if found := shutil.which(str(candidate)):
            return str(Path(found).absolute())  # not resolved: that would leave the virtualenv
    raise ConfigError(f"There is no Python interpreter at {str(python)!r}.")


def reference_to(factory: Factory) -> str:
    """Return text by which another process can import `factory`."""
    if isinstance(factory, str):
        source, _, name = factory.rpartition(":")
        is_file = source.endswith(".py")
        return f"{Path(source).expanduser().resolve()}:{name}" if is_file else factory
    name = getattr(factory, "__qualname__", "<unnamed>")
    module = sys.modules.get(getattr(factory, "__module__", ""))
    file = getattr(module, "__file__", None)
    if "<" in name or not (module and file):
        raise ConfigError(
            f"Another process can't import {factory!r:.80}. Define it at the top level of a .py "
            "file, and not in a function or a notebook."
        )
    is_importable = Path(file).stem in ("__init__", module.__name__.rpartition(".")[2])
    return f"{module.__name__ if is_importable else Path(file).resolve()}:{name}"


def as_json(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return keywords as a server will read them."""

    def plain(value: Any) -> Any:
        if isinstance(value, (np.ndarray, np.generic)):
            return value.tolist()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, BaseModel):
            return dict(value)
        if inspect.isfunction(value):
            return reference_to(value)
        raise ConfigError(
            f"Keywords travel to a server as JSON, which {value!r:.80} is not. "
            "Save it in a file, and pass the path."
        )

    return json.loads(json.dumps(dict(keywords), default=plain))


def _file_of(module: str) -> str | None:
    spec = importlib.util.find_spec(module)
    return spec.origin if spec else None


def _folders_of(reference: str) -> list[str]:
    """Return where the user's own module lies. An installed one must be in the runtime too."""
    source = reference.rpartition(":")[0]
    package = source.partition(".")[0]
    if source.endswith(".py") or not package or package in _LENT:
        return []
    spec = importlib.util.find_spec(package)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    folders = [Path(place).absolute().parent for place in places if place]
    return [str(folder) for folder in folders if not folder.name.endswith("-packages")]
