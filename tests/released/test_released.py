"""What a release did, and the files that it wrote, hold in every later version. See write.py."""

import json
import pickletools
import shutil
import zipfile
from base64 import b64decode
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import hylo_gym
from hylo_core import TaskInstance
from hylo_gym.cli import main
from hylo_gym.rollouts.report import Report
from tests.rollouts import BUILTIN_IDS

RELEASE = Path(__file__).with_name("0.1.0")
ROLLOUTS = pytest.mark.parametrize(
    "path", sorted(RELEASE.glob("rollouts/*.npz")), ids=lambda path: path.stem
)
# Another processor rounds differently, and contacts magnify that. A changed mass moves far more.
TOLERANCE = 1e-4


def rollout(path):
    with np.load(path) as file:
        stored = dict(file)
    about = json.loads(stored["about"].item())
    return gym.make(about["id"], **about["keywords"]), TaskInstance(**about["task"]), stored


def assert_goes_on_as_stored(env, stored, first_step):
    # The actions that 0.1.0 ran. It clipped a rotation beyond the bounds, which is now kept whole.
    bounds = env.unwrapped.native.spec().action
    actions = stored["actions"][first_step:].clip(bounds.low, bounds.high)
    observations, rewards, terminated, truncated, infos = zip(*map(env.step, actions), strict=True)
    close = {"atol": TOLERANCE, "rtol": 0}
    np.testing.assert_allclose(observations, stored["observations"][first_step + 1 :], **close)
    np.testing.assert_allclose(rewards, stored["rewards"][first_step:], **close)
    endings = np.transpose([terminated, truncated, [info["success"] for info in infos]])
    assert endings.tolist() == stored["endings"][first_step:].tolist()


def test_every_released_id_of_ours_is_pinned():
    pinned = {f"hylo/{path.stem}-v0" for path in RELEASE.glob("rollouts/*.npz")}
    unreleased = {"hylo/HandOver-v0", "hylo/PickAndPlace-v0"}
    assert {id_ for id_ in BUILTIN_IDS if id_.endswith("-v0")} - pinned == unreleased


@ROLLOUTS
def test_an_episode_is_what_it_was(path):
    env, task, stored = rollout(path)
    starts = [env.reset(seed=7)[0], env.reset()[0], env.reset(options={"task": task})[0]]
    expected = [*stored["seeded_starts"], stored["observations"][0]]
    np.testing.assert_allclose(starts, expected, atol=1e-6)
    assert_goes_on_as_stored(env, stored, 0)


@ROLLOUTS
def test_a_snapshot_goes_on_as_it_did(path):
    env, _, stored = rollout(path)
    env.reset(seed=0)
    env.unwrapped.native.restore(stored["snapshot"].tobytes())
    assert_goes_on_as_stored(env, stored, stored["snapshot_step"].item())


def test_a_spec_that_a_dataset_stored_makes_the_same_env():
    for name, text in json.loads((RELEASE / "gymnasium_specs.json").read_text()).items():
        stored, today = gym.make(EnvSpec.from_json(text)), gym.make(f"hylo/{name}-v0")
        assert np.array_equal(stored.reset(seed=0)[0], today.reset(seed=0)[0])
        assert stored.unwrapped.task == today.unwrapped.task


def test_a_report_opens_whole_and_is_what_we_measure_today():
    stored, written = Report.load(RELEASE / "report.json"), (RELEASE / "report.json").read_text()
    assert [list(each) for each in stored.episodes] == json.loads(written)["episodes"]
    assert (stored.success_rate, stored.counted, stored.is_complete) == (1, 8, True)
    today = hylo_gym.evaluate("hylo/PickCube-v0", "expert", 8)
    assert [each.length for each in today.episodes] == [each.length for each in stored.episodes]
    assert today.mean_return == pytest.approx(stored.mean_return, abs=TOLERANCE)
    assert main(["merge", str(RELEASE / "half.json"), "--out", "half.json"]) == 1  # it is a part
    assert Report.load("half.json").episodes == stored.episodes[:4]


def test_a_recording_replays():
    episodes = list(hylo_gym.Replay(RELEASE / "pick.hylo", strict=False))  # digests are of bytes
    assert sorted(each.task.episode_index for each in episodes) == [0, 1, 2]
    assert all(each.success[-1] and each.outcome == "success" for each in episodes)


def test_a_recording_is_upgraded_and_a_shard_of_one_opens():
    hylo_gym.upgrade(RELEASE / "pick.hylo", "pick.hylo", inexact=True)
    assert [each.success[-1] for each in hylo_gym.Replay("pick.hylo")] == [True] * 3
    assert len(list(hylo_gym.Replay(RELEASE / "half.hylo", partial=True, strict=False))) == 2


@pytest.mark.parametrize("name", ["run-ppo", "run-sac"])
def test_a_run_evaluates_and_resumes(name):
    shutil.copytree(RELEASE / name, "run")
    stored = json.loads(Path("run/run.json").read_text())
    report = hylo_gym.evaluate(stored["environment"], "run", stored["heldout"]["episodes"])
    assert report.success_rate == pytest.approx(stored["heldout"]["success_rate"], abs=0.021)
    assert main(["train", "--resume", "run", "--steps", str(stored["steps"] + 64)]) == 0
    resumed = json.loads(Path("run/run.json").read_text())
    assert resumed["steps"] > stored["steps"]
    assert resumed["heldout"]["success_rate"] >= stored["heldout"]["success_rate"] - 0.1


@pytest.mark.parametrize("algorithm", ["PPO", "SAC"])
def test_a_new_model_holds_no_pickled_code_which_another_python_could_not_run(algorithm):
    settings = {"steps": 64, "slots": 4, "batch_size": 16, "held_out_episodes": 1}
    run = hylo_gym.sb3.train("hylo/ArmReach-v0", algorithm, settings=settings)
    with zipfile.ZipFile(run / "model.zip") as archive:
        fields = json.loads(archive.read("data")).values()
    pickles = [b64decode(each[":serialized:"]) for each in fields if ":serialized:" in str(each)]
    names = {str(argument) for each in pickles for _, argument, _ in pickletools.genops(each)}
    assert "stable_baselines3.common.utils" in names
    assert not any("cloudpickle" in name for name in names)
