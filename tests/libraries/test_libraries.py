"""Other learning libraries, each really installed, in the virtualenvs of install.sh."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import hylo_gym
from hylo_core import TaskInstance

EXAMPLES = Path(__file__).parents[2] / "examples" / "libraries"
pytestmark = pytest.mark.upstream


def run(venv, *arguments):
    python = Path(os.environ["HYLO_GYM_RUNTIMES"], "libraries", venv, "bin", "python")
    done = subprocess.run([python, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def percent(label, printed):
    return float(re.search(rf"{label}: ([\d.]+)%", printed)[1])


@pytest.mark.parametrize(
    ("venv", "library"),
    [("rl", "cleanrl"), ("rl", "rl_zoo"), ("rl", "skrl"), ("rl", "torchrl"), ("rllib", "rllib")],
)
def test_it_learns_planar_reach(venv, library):
    assert percent("Held-out success", run(venv, EXAMPLES / f"with_{library}.py")) >= 90


def test_under_lerobots_loop_the_expert_solves_all_and_idling_none():
    printed = run("rl", EXAMPLES / "with_lerobot.py")
    assert (percent("Expert", printed), percent("Idle", printed)) == (100, 0)


READ_BACK = """
import json, numpy as np
from lerobot.datasets import LeRobotDataset
dataset = LeRobotDataset("local/data", root="data", video_backend="pyav")
frames = [dataset[index] for index in range(len(dataset))]
np.savez("read", **{key: [frame[key] for frame in frames] for key in frames[0]})
print(json.dumps([dataset.num_episodes, dataset.fps]))
"""


def test_lerobot_reads_an_export_back():
    cameras = {"cameras": {"front": [32, 96]}}
    hylo_gym.record("hylo/PickCube-v1", "expert", 2, out="pick.hylo")
    export = "export", "pick.hylo", "--lerobot", "data", "--keywords", json.dumps(cameras)
    run("rl", "-m", "hylo_gym", *export)
    assert json.loads(run("rl", "-c", READ_BACK)) == [2, 25]
    episodes = list(hylo_gym.Replay("pick.hylo", **cameras))
    lines = Path("data/meta/hylo_episodes.jsonl").read_text().splitlines()
    assert [TaskInstance(**json.loads(line)["task"]) for line in lines] == [
        e.task for e in episodes
    ]

    def joined(key):
        return np.concatenate([each.observations[key][:-1] for each in episodes])

    with np.load("read.npz") as read:
        assert read["action"] == pytest.approx(np.concatenate([e.actions for e in episodes]))
        assert read["observation.state"][:, :7] == pytest.approx(joined("joint_pos"))
        assert read["observation.environment_state"][:, :3] == pytest.approx(joined("object_pos"))
        images = read["observation.images.front"].transpose(0, 2, 3, 1) * 255
        assert np.abs(images - joined("front")).mean() < 6  # the video is lossy
        assert set(read["task"]) == {episodes[0].instruction}
        assert read["next.success"].sum() == read["next.done"].sum() == 2
