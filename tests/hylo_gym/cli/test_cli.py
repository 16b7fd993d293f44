import json
from pathlib import Path

import pytest

from hylo_gym.cli import main
from tests import toys
from tests.rollouts import OUR_IDS, REACH


def test_list_shows_every_id(capsys):
    assert main(["list"]) == 0
    printed = capsys.readouterr().out
    assert all(id_ in printed for id_ in OUR_IDS)
    main(["list", "--json"])
    assert [row["id"] for row in json.loads(capsys.readouterr().out)] == OUR_IDS


def test_describe_shows_keys_units_labels_and_tasks(capsys):
    assert main(["describe", REACH]) == 0
    printed = capsys.readouterr().out
    for text in ("joint_vel", "rad/s", "shoulder", "mujoco/planar_reach_fixed", "[0.35, 0.2]"):
        assert text in printed
    main(["describe", f"{toys.__file__}:Rocket", "--json"])
    assert json.loads(capsys.readouterr().out)["layout"] == {"pos": [0, 1], "wind": [1, 2]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["describe", "hylo/PlanarReach"], "Did you mean 'hylo/PlanarReach-v0'"),
        (["train", REACH, "--seed", "-1"], "integer from 0"),
        (["train", REACH, "--set", "gama=0.9"], "Did you mean 'gamma'"),
        (["train", REACH, "--set", "gamma=2"], "gamma: Input should be less"),
        (["train", REACH, "--algorithm", "sac", "--set", "epochs=3"], "setting of SAC 'epochs'"),
        (["train", REACH, "--set", "slots=1", "rollout_steps=1"], "at least 2 steps"),
        (
            ["train", REACH, "--keywords", '{"autoreset_mode": "NextStep"}'],
            "takes no autoreset_mode",
        ),
        (["train", "--resume", "taken"], "run.json"),
        (["train", "--resume", "taken", "--seed", "1"], "Only --steps can change"),
        (["train", REACH, "--out", "taken"], "never overwrites"),
        (["train", REACH, "--out", "taken/notes.txt"], "never overwrites"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_exit_code(arguments, message, capsys):
    Path("taken").mkdir()
    Path("taken/notes.txt").write_text("mine")
    assert main(arguments) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in Path().glob("*/*")] == ["mine"]


def test_doctor_gives_the_fix_for_what_is_missing_or_broken(monkeypatch, capsys):
    monkeypatch.setenv("HYLO_GYM_RUNTIMES", "none")
    for backend, code in (("", 0), ("glfw", 1)):
        monkeypatch.setenv("MUJOCO_GL", backend)
        monkeypatch.setenv("DISPLAY", "")
        assert main(["doctor", "--json"]) == code
        found = {row["check"]: row["detail"] for row in json.loads(capsys.readouterr().out)}
        assert found["runtime libero"] == "hylo-gym runtime install libero"
    assert "MUJOCO_GL is 'glfw': unset it" in found["OpenGL"]
