"""Check versions, OpenGL, cores, extras and runtimes, and give the fix for what is missing."""

import argparse
import importlib.metadata
import json
import platform
import subprocess
import sys
from collections.abc import Iterator
from typing import Literal, NamedTuple

from hylo_core.batch.cores import usable_cores
from hylo_gym.cli.terminal import print_table
from hylo_gym.runtimes.managing import statuses
from hylo_gym.runtimes.recipes import RECIPES
from hylo_gym.runtimes.versions import package_versions

_EXTRAS = {
    "sb3": "stable-baselines3",
    "onnx": "onnxscript",
    "video": "av",
    "minari": "minari",
    "lerobot": "lerobot",
    "warp": "mujoco-warp",
    "remote": "websockets",
    "ray": "ray",
    "runtimes": "uv",
    "viewer": "pygame-ce",
}
# In a process of its own, because a broken driver can crash one.
_DRAW = """
import sys, gymnasium, hylo_gym
try:
    env = gymnasium.make("hylo/PlanarReach-v0", cameras={"top": (8, 8)}, renderer="opengl")
    assert env.reset()[0]["top"].any(), "A frame came out black."
except Exception as error:
    sys.exit(" ".join(str(error).split()))
"""


class Finding(NamedTuple):
    check: str
    status: Literal["ok", "absent", "broken"]
    detail: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    findings = [*_basics(), _rendering(), *_extras(), *_runtimes()]
    if options.json:
        print(json.dumps([finding._asdict() for finding in findings], indent=2))
    else:
        print_table(Finding._fields, findings)
    return int(any(finding.status == "broken" for finding in findings))


def _basics() -> Iterator[Finding]:
    yield Finding("python", "ok", f"{platform.python_version()} on {platform.platform()}")
    for package, version in package_versions().items():
        yield Finding(package, "ok", version)
    yield Finding("cores", "ok", str(usable_cores()))


def _rendering() -> Finding:
    drawn = subprocess.run([sys.executable, "-c", _DRAW], capture_output=True, text=True)
    if drawn.returncode:
        lines = drawn.stderr.strip().splitlines() or [f"exit code {drawn.returncode}"]
        return Finding("OpenGL", "broken", lines[-1])
    return Finding("OpenGL", "ok", "drew a frame")


def _extras() -> Iterator[Finding]:
    for extra, package in _EXTRAS.items():
        try:
            yield Finding(
                f"extra {extra}", "ok", f"{package} {importlib.metadata.version(package)}"
            )
        except importlib.metadata.PackageNotFoundError:
            yield Finding(f"extra {extra}", "absent", f'pip install "hylo-gym[{extra}]"')


def _runtimes() -> Iterator[Finding]:
    for name, status, python in statuses():
        how = f"install {name}" if name in RECIPES else f"add {name} --python PATH"
        check, fix = f"runtime {name}", f"hylo-gym runtime {how}"
        if status == "interpreter missing":
            yield Finding(check, "broken", f"{python} is gone. Remove the runtime, then run: {fix}")
        else:
            yield Finding(check, "ok" if python else "absent", python or fix)
