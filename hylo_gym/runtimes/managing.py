"""Installing, adopting and removing runtimes.

A build goes into a folder of its own, `NAME.<random>`, and counts only once `NAME.json` names it.
So an earlier runtime works until the new one is whole.
"""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from hylo_core import ConfigError, EnvironmentFault
from hylo_core.protocol.errors import require, unknown
from hylo_core.server import runtimes
from hylo_core.server.launch import find_interpreter
from hylo_core.server.runtimes import Runtime
from hylo_gym.runtimes.recipes import BY_HAND, RECIPES, Assets, pins_of

_MARKER = "built-by-hylo-gym"  # no folder without it is ever deleted
_LIST_MISSING = """
import importlib.util, sys
needed = ["numpy", "pydantic"] + ["eval_type_backport"] * (sys.version_info < (3, 10))
print(*[name for name in needed if not importlib.util.find_spec(name)])
"""


class Status(NamedTuple):
    name: str
    status: Literal["ready", "not installed", "interpreter missing"]
    python: str


def install(name: str, variables: Mapping[str, str], announce: Callable[[str], None]) -> Runtime:
    """Build a simulator's runtime. Its assets are downloaded unless `variables` locate them."""
    if name in BY_HAND:
        raise ConfigError(
            f"{name} has an installer of its own. Set it up as {BY_HAND[name]} says, "
            f"then run: hylo-gym runtime add {name} --python PATH"
        )
    if name not in RECIPES:
        raise ConfigError(unknown("runtime", name, RECIPES))
    recipe, uv = RECIPES[name], require("uv", "runtimes").find_uv_bin()
    runtimes.home().mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}.", dir=runtimes.home()))
    try:
        (folder / _MARKER).touch()
        announce(f"Making a virtualenv with Python {recipe.python}")
        _run(folder, uv, "venv", "--quiet", "--no-project", "--python", recipe.python, "venv")
        python = find_interpreter(folder / "venv")
        announce(f"Installing {name}")
        pip = uv, "pip", "install", "--python", python, "--constraint", "pins.txt"
        shutil.copy(pins_of(name), folder / "pins.txt")  # uv splits a path that has spaces
        _run(folder, *pip, "pydantic", *recipe.packages)
        if recipe.without_dependencies:
            _run(folder, *pip, "--no-deps", *recipe.without_dependencies)
        if recipe.assets and recipe.assets.variable not in variables:
            announce(f"Downloading its assets from {recipe.assets.repository}")
            variables = {**variables, recipe.assets.variable: _download(recipe.assets, folder)}
        runtimes.save(name, runtime := Runtime(python=python, variables=dict(variables)))
    except BaseException:
        _delete(folder)
        raise
    _delete_builds(name, sparing=[python, *variables.values()])
    return runtime


def add(name: str, python: str, variables: Mapping[str, str]) -> Runtime:
    """Adopt an interpreter that has the simulator."""
    if runtimes.record_of(name).exists():
        raise ConfigError(f"There is a runtime {name} already. Remove it first.")
    runtime = Runtime(python=find_interpreter(python), variables=dict(variables))
    probe = subprocess.run([runtime.python, "-c", _LIST_MISSING], capture_output=True, text=True)
    if probe.returncode:
        raise ConfigError(f"{runtime.python} isn't a working Python 3: {probe.stderr[-300:]}")
    if missing := probe.stdout.strip().replace("_", "-"):
        raise ConfigError(f"A runtime needs more. Run: {runtime.python} -m pip install {missing}")
    runtimes.save(name, runtime)
    return runtime


def remove(name: str) -> None:
    """Forget a runtime, and delete what `install` built for it. An adopted one is left alone."""
    record = runtimes.record_of(name)
    if not record.exists() and not _builds(name):
        raise ConfigError(unknown("runtime", name, runtimes.names()))
    record.unlink(missing_ok=True)
    _delete_builds(name, sparing=[])


def statuses() -> list[Status]:
    """Return that of each runtime which hylo-gym knows of, or which was added."""

    def of(name: str) -> Status:
        if (runtime := runtimes.find(name)) is None:
            return Status(name, "not installed", "")
        is_there = Path(runtime.python).exists()
        return Status(name, "ready" if is_there else "interpreter missing", runtime.python)

    return [of(name) for name in dict.fromkeys([*RECIPES, *BY_HAND, *runtimes.names()])]


def assets_variable(name: str, folder: Path) -> dict[str, str]:
    """Return the variable that points the runtime `name` at the user's own assets."""
    assets = RECIPES[name].assets if name in RECIPES else None
    if assets is None:
        raise ConfigError(f"The runtime {name} takes no assets.")
    for candidate in (folder, folder / assets.folder):  # the second, if it is a whole clone
        if (candidate / assets.landmark).is_dir():
            return {assets.variable: str(candidate.resolve())}
    raise ConfigError(
        f"{folder} has no folder {assets.landmark!r}. Give {assets.folder} of {assets.repository}"
    )


def _download(assets: Assets, folder: Path) -> str:
    _run(folder, "git", "init", "--quiet", "assets")
    clone = folder / "assets"
    _run(clone, "git", "fetch", "--depth=1", assets.repository, assets.commit)
    _run(clone, "git", "checkout", "--quiet", assets.commit, "--", assets.folder)
    return str(clone / assets.folder)


def _builds(name: str) -> list[Path]:
    """With those that were left by a process that was killed outright."""
    return [
        folder
        for folder in runtimes.home().glob(f"{name}.*/")
        if (folder / _MARKER).exists() and not folder.is_symlink()
    ]


def _delete_builds(name: str, sparing: list[str]) -> None:
    for folder in _builds(name):
        if not any(Path(path).is_relative_to(folder) for path in sparing):
            _delete(folder)


def _run(folder: Path, *command: str) -> None:
    """The program draws its own progress, and can't ask anything."""
    environ = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    if code := subprocess.run(
        command, cwd=folder, env=environ, stdin=subprocess.DEVNULL
    ).returncode:
        step = f"{Path(command[0]).name} {command[1]}"
        raise EnvironmentFault(f"`{step}` failed with exit code {code}. Nothing was installed.")


def _delete(folder: Path) -> None:
    def unprotect(remove: Callable[[str], object], path: str, error: BaseException) -> None:
        Path(path).chmod(stat.S_IRWXU)  # Windows won't delete a read-only file, as git's are
        remove(path)

    shutil.rmtree(folder, onexc=unprotect)
