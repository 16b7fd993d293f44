"""The versions of the packages that a result depends on."""

import importlib.metadata

_ALWAYS = ("hylo-gym", "gymnasium", "mujoco", "numpy")


def package_versions(*others: str) -> dict[str, str]:
    return {package: importlib.metadata.version(package) for package in (*_ALWAYS, *others)}
