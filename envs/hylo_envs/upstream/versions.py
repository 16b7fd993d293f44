"""The versions of a simulator's packages, which decide its physics."""

from __future__ import annotations

import importlib.metadata
import warnings
from collections.abc import Mapping

from hylo_core import MissingDependencyError


def spec_version(tested: Mapping[str, str]) -> str:
    """Return such as "1+mujoco-2.3.7", for an EnvSpec. A version that wasn't tested warns."""
    found = {}
    for package, expected in tested.items():
        try:
            found[package] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            raise MissingDependencyError(
                f"This runtime has no {package}. `hylo-gym runtime list` shows the runtimes."
            ) from None
        if found[package] != expected:
            warnings.warn(
                f"This adapter was tested with {package} {expected}, and this runtime has "
                f"{found[package]}. Success rates can change with the physics engine's version.",
                stacklevel=2,
            )
    return "1+" + "+".join(f"{package}-{version}" for package, version in found.items())
