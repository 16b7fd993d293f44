"""The files that must stay Python 3.8 are listed once, in pyproject.toml. That list is exact."""

import re
import tomllib
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]
# What a runtime is asked to import: the server, the conformance kit and the adapters.
ENTRY_POINTS = ("hylo_core.server.bootstrap", "hylo_core.conformance", "hylo_envs.upstream.**")


def listed_files():
    patterns = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["ruff"]
    for pattern in patterns["per-file-target-version"]:
        before, choices, after = re.fullmatch(r"([^{]*)(?:\{(.*)\})?(.*)", pattern).groups("")
        for choice in choices.split(","):
            yield from ROOT.glob(before + choice + after)


def module_of(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(part for part in parts if part not in ("envs", "__init__"))


def test_the_list_holds_what_a_runtime_imports_and_nothing_else():
    graph = grimp.build_graph("hylo_core", "hylo_envs", cache_dir=None)
    imported = {module for each in ENTRY_POINTS for module in graph.find_matching_modules(each)}
    imported |= {below for each in imported for below in graph.find_upstream_modules(each)}
    imported |= {each.rsplit(".", up)[0] for each in imported for up in range(4)}  # packages
    listed = {module_of(path) for path in listed_files() if "benchmarks" not in path.parts}
    assert listed == imported
