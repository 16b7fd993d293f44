"""A run, a report and a recording rebuild their robot when its files are gone."""

import shutil
from pathlib import Path

import gymnasium as gym
import pytest
import trimesh

import hylo_gym
from hylo_gym.cli import main
from hylo_gym.rollouts.report import Report
from tests.hylo_envs.robots.models import LINKAGE, bare_panda, write_small_urdf
from tests.hylo_envs.tasks.arm.arms import PICK, REACH
from tests.rollouts import assert_same


@pytest.fixture
def move_elsewhere(monkeypatch, tmp_path):
    def move():
        shutil.rmtree("ws")
        monkeypatch.setenv("HYLO_GYM_CACHE", str(tmp_path / "another cache"))

    return move


def write_arm_and_hand():
    """MJCF in several files, with a mesh in a folder of its own."""
    Path("ws/assets").mkdir(parents=True)
    Path("ws/chain.xml").write_text(bare_panda().to_xml())
    Path("ws/arm.xml").write_text('<mujoco><include file="chain.xml"/></mujoco>')
    trimesh.creation.box((0.02, 0.02, 0.02)).export("ws/assets/badge.stl")
    assets = '<compiler meshdir="assets"/><asset><mesh file="badge.stl"/></asset><worldbody>'
    badge = 'name="palm"><geom type="mesh" mesh="badge"/>'
    Path("ws/hand.xml").write_text(
        LINKAGE.replace("<worldbody>", assets).replace('name="palm">', badge)
    )
    return {"robot": "ws/arm.xml", "gripper": "ws/hand.xml"}


def test_a_report_has_its_robot_its_hand_and_its_objects(move_elsewhere):
    keywords = write_arm_and_hand() | {"objects": [{"file": "ws/assets/badge.stl", "scale": 2}]}
    hylo_gym.evaluate(PICK, "expert", 3, **keywords).save("report.json")
    move_elsewhere()
    report = Report.load("report.json")
    again = hylo_gym.evaluate(PICK, "expert", 3, **report.plan.env_keywords())
    assert list(again.episodes) == list(report.episodes)
    again.plan.check_same(report.plan, "The second report")


def test_a_recording_replays_exactly_but_only_if_it_is_trusted(move_elsewhere, capsys):
    robot = str(write_small_urdf())
    job = ["--policy", "expert", "--episodes", "2", "--out", "demos.hylo"]
    assert main(["record", PICK, "--robot", robot, *job]) == 0
    assert main(["replay", "demos.hylo", "--check", "--robot", robot]) == 0
    move_elsewhere()
    assert main(["replay", "demos.hylo", "--check"]) != 0
    assert "--trust" in capsys.readouterr().err
    assert main(["replay", "demos.hylo", "--check", "--trust"]) == 0
    assert "2 of 2 episodes replay exactly" in capsys.readouterr().out


@pytest.mark.slow
def test_a_run_can_be_moved_with_its_robot(move_elsewhere):
    robot = str(write_small_urdf())
    assert main(["train", REACH, "--robot", robot, "--steps", "4096", "--out", "run"]) == 0
    here = hylo_gym.evaluate(REACH, "run", 4)
    move_elsewhere()
    assert list(hylo_gym.evaluate(REACH, str(Path("run").rename("moved")), 4).episodes) == list(
        here.episodes
    )


def test_paths_travel_to_a_worker():
    keywords = {name: Path(path) for name, path in write_arm_and_hand().items()}
    with gym.make(PICK, **keywords) as here, gym.make(PICK, workers=1, **keywords) as there:
        assert_same(here.reset(seed=1)[0], there.reset(seed=1)[0])
