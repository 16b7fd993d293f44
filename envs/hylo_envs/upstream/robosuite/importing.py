"""Importing robosuite without its side effects."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from hylo_core import MissingDependencyError


def import_robosuite() -> Any:
    # robosuite reads its settings from this module. Left alone, it logs to one file in /tmp for
    # all users, repeats advice at each reset, and loads EGL whether or not that works here.
    macros = sys.modules.setdefault("robosuite.macros_private", ModuleType("macros_private"))
    vars(macros).update(
        CONSOLE_LOGGING_LEVEL="ERROR", FILE_LOGGING_LEVEL=None, MUJOCO_GPU_RENDERING=False
    )
    try:
        with _mujocos_own_dll():
            robosuite = importlib.import_module("robosuite")
    except ImportError as error:
        raise MissingDependencyError(
            f"robosuite can't be imported: {error}. If that is a system library, run: "
            "apt-get install libgl1 libglib2.0-0"
        ) from error
    # MuJoCo would write a log file into the working directory. A divergence becomes a sim_error.
    importlib.import_module("mujoco").set_mju_user_warning(
        lambda text: print(f"MuJoCo: {text}", file=sys.stderr)
    )
    return robosuite


def _mujocos_own_dll() -> Any:
    """On Windows, robosuite 1.4.0 loads a mujoco.dll from its own folder, which has none."""
    if sys.platform == "win32":
        load, folder = ctypes.WinDLL, Path(importlib.import_module("mujoco").__path__[0])

        def redirected(name: str, *args: Any, **kwargs: Any) -> Any:
            is_mujoco = Path(name).name == "mujoco.dll"
            return load(str(folder / "mujoco.dll") if is_mujoco else name, *args, **kwargs)

        return mock.patch.object(ctypes, "WinDLL", redirected)
    return contextlib.nullcontext()
