"""`hylo-gym runtime`, and ids that need a runtime. `make test-upstream` installs real ones."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import hylo_gym
from hylo_core import MissingDependencyError
from hylo_core.server import runtimes
from hylo_gym.cli import main
from hylo_gym.runtimes import managing, recipes
from tests.rollouts import REACH, UPSTREAM_IDS

HOME = Path("my runtimes")
REPORTER = """
import os
from hylo_envs.tasks.point.point_reach import PointReach

class Named(PointReach):
    name = os.environ.get("NAME", "unset")
"""


@pytest.fixture(autouse=True)
def _own_home(monkeypatch):
    monkeypatch.setenv(runtimes.HOME_VARIABLE, str(HOME))


def statuses(capsys):
    capsys.readouterr()
    main(["runtime", "list", "--json"])
    return {row["name"]: row["status"] for row in json.loads(capsys.readouterr().out)}


@pytest.mark.parametrize("id_", UPSTREAM_IDS[::6])
def test_an_id_without_its_runtime_names_the_command(id_):
    name = gym.spec(id_).kwargs["default_runtime"]
    assert name in {*recipes.RECIPES, *recipes.BY_HAND}
    with pytest.raises(MissingDependencyError, match=f"hylo-gym runtime install {name}`"):
        gym.make(id_)


def test_an_adopted_runtime_is_used_by_name_with_its_variables_and_never_deleted(capsys):
    Path("named.py").write_text(REPORTER)
    add = ["runtime", "add", "mine", "--python", sys.prefix, "--variable", "NAME=a=b"]
    assert (main(add), main(add), statuses(capsys)["mine"]) == (0, 1, "ready")
    hylo_gym.register("named", "named.py:Named", default_runtime="mine")
    for keywords, name in (({}, "a=b"), ({"runtime": sys.executable}, "unset")):
        with hylo_gym.make_native("named", **keywords) as env:
            assert env.spec().name == name
    (HOME / "mine.own" / "venv").mkdir(parents=True)
    assert main(["runtime", "remove", "mine"]) == 0
    assert (HOME / "mine.own" / "venv").exists()
    assert "mine" not in statuses(capsys)
    assert Path(sys.executable).exists()


def test_a_runtime_whose_interpreter_is_gone_says_so(capsys):
    runtimes.save("old", runtimes.Runtime(python="/gone/bin/python"))
    assert statuses(capsys)["old"] == "interpreter missing"
    with pytest.raises(MissingDependencyError, match="no Python interpreter at '/gone"):
        gym.make(REACH, runtime="old")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("install lybero", "Did you mean 'libero'"),
        ("install robocasa", "runtime add robocasa --python"),
        ("install libero --assets .", "has no folder 'scenes'"),
        ("install robosuite --assets .", "takes no assets"),
        (f"add ../up --python {sys.executable}", "only letters"),
        ("add mine --python nowhere", "no Python interpreter"),
        ("remove libero", "Unknown runtime"),
        ("remove ..", "only letters"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(arguments, message, capsys):
    assert main(["runtime", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not list(Path().rglob("*"))


def test_adopting_a_virtualenv_without_pydantic_gives_the_command(capsys):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    assert main(["runtime", "add", "bare", "--python", "bare"]) == 1
    assert "-m pip install numpy pydantic" in capsys.readouterr().err


@pytest.fixture
def tiny(monkeypatch):
    """A recipe that uv builds for real, with assets from a git repository."""
    Path("origin/deep/meshes").mkdir(parents=True)
    Path("origin/deep/meshes/cube.obj").write_text("v 0 0 0")
    git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in ("init -q", "add .", "commit -qm meshes", "rev-parse HEAD"):
        commit = subprocess.check_output([*git, *command.split()], text=True).strip()
    assets = recipes.Assets("MESHES", Path("origin").absolute().as_uri(), commit, "deep", "meshes")
    monkeypatch.setitem(
        recipes.RECIPES, "tiny", recipes.RuntimeRecipe(sys.executable, (), (), assets)
    )
    Path("pins").write_text("")
    monkeypatch.setattr(managing, "pins_of", lambda name: Path("pins"))


@pytest.mark.slow
@pytest.mark.usefixtures("tiny")
def test_a_build_replaces_the_last_only_once_it_is_whole(monkeypatch, capsys):
    assert main(["runtime", "install", "tiny"]) == main(["runtime", "install", "tiny"]) == 0
    before, files = runtimes.find("tiny"), set(HOME.iterdir())
    assert len(files) == 2
    assert Path(before.variables["MESHES"], "meshes/cube.obj").read_text() == "v 0 0 0"
    for number in (signal.SIGINT, signal.SIGTERM):
        with monkeypatch.context() as patched:
            patched.setattr(managing, "_download", lambda *_, n=number: signal.raise_signal(n))
            assert main(["runtime", "install", "tiny"]) == 130
    Path("pins").write_text("pydantic==0.0.0.404")
    assert main(["runtime", "install", "tiny"]) == 1
    assert "`uv pip` failed" in capsys.readouterr().err
    assert (runtimes.find("tiny"), set(HOME.iterdir())) == (before, files)
    subprocess.run([before.python, "-c", "import pydantic"], check=True)
    assert main(["runtime", "remove", "tiny"]) == 0
    assert not list(HOME.iterdir())
