import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import PPO

from hylo_gym.cli import main
from hylo_gym.recipes import Recipe
from hylo_gym.registry import resolve
from hylo_gym.sb3.standardise import UpdateStatistics
from hylo_gym.sb3.training import Monitoring, make_ppo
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


@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2))])
def test_train_reaches_99_percent(seed, capsys):
    assert main(["train", REACH, "--seed", str(seed), "--out", "run"]) == 0
    held_out = json.loads(Path("run/run.json").read_text())["heldout"]
    assert held_out["success_rate"] >= 0.99
    assert f"Held-out success: {held_out['success_rate']:.1%}" in capsys.readouterr().out


def test_each_run_gets_its_own_folder():
    for _ in range(2):
        assert main(["train", toys.COUNTER, "--steps", "1e2"]) == 0
    assert sorted(path.parent.name for path in Path().glob("runs/*/model.zip")) == [
        "Counter_1",
        "Counter_2",
    ]


def test_runs_with_neighbouring_seeds_share_no_start():
    starts = [make_ppo(resolve(REACH), Recipe(), seed).env.reset()[:, 0] for seed in (0, 1)]
    assert not np.isin(*starts).any()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_saves_what_was_learnt():
    command = [sys.executable, "-m", "hylo_gym", "train", REACH, "--steps", "1e9", "--out", "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not Path("run/run.json").exists():
            time.sleep(0.1)
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert json.loads(Path("run/run.json").read_text())["interrupted"]
    assert PPO.load("run/model.zip").num_timesteps > 0


def test_standardising_follows_the_rollouts_and_is_saved_with_the_model():
    recipe = Recipe(slots=8, rollout_steps=16, batch_size=64, standardise=True, episode_steps=5)
    model, seen = make_ppo(resolve(REACH), recipe, 0), []
    monitoring = Monitoring(lambda *_: seen.append(model.rollout_buffer.observations.copy()))
    model.learn(4 * 128, callback=[monitoring, UpdateStatistics()])
    model.save("model")
    extractor = PPO.load("model").policy.features_extractor
    learnt_from = np.concatenate(seen[:-1]).reshape(3 * 128, -1)
    assert extractor.mean.numpy() == pytest.approx(learnt_from.mean(axis=0), abs=1e-5)
    assert extractor.variance.numpy() == pytest.approx(learnt_from.var(axis=0), rel=1e-3)
    assert max(episode["l"] for episode in model.ep_info_buffer) == 5


@pytest.mark.slow
def test_the_arm_learns_to_reach():
    assert main(["train", "hylo/ArmReach-v0", "--out", "run"]) == 0
    assert json.loads(Path("run/run.json").read_text())["heldout"]["success_rate"] >= 0.95


def test_doctor_gives_the_fix_for_what_is_missing_or_broken(monkeypatch, capsys):
    monkeypatch.setenv("HYLO_GYM_RUNTIMES", "none")
    for backend, code in (("", 0), ("glfw", 1)):
        monkeypatch.setenv("MUJOCO_GL", backend)
        monkeypatch.setenv("DISPLAY", "")
        assert main(["doctor", "--json"]) == code
        found = {row["check"]: row["detail"] for row in json.loads(capsys.readouterr().out)}
        assert found["runtime libero"] == "hylo-gym runtime install libero"
    assert "MUJOCO_GL is 'glfw': unset it" in found["OpenGL"]
