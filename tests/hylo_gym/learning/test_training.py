import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from stable_baselines3 import PPO, SAC
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import hylo_gym
from hylo_core import ConfigError
from hylo_gym.cli import main
from hylo_gym.learning import devices
from hylo_gym.learning import loop as session
from hylo_gym.sb3 import VecEnv, make_vec_env, resume, train
from tests import toys
from tests.rollouts import REACH

SMALL = {"slots": 8, "batch_size": 64, "held_out_episodes": 1, "episode_steps": 5}


def record_of(folder):
    return json.loads(Path(folder, "run.json").read_text())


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


def test_neighbouring_seeds_and_a_resumed_run_share_no_start(monkeypatch):
    starts, reset = [], VecEnv.reset
    monkeypatch.setattr(VecEnv, "reset", lambda self: starts.append(reset(self)) or starts[-1])
    for seed in (0, 1):
        folder = train(REACH, seed=seed, settings=SMALL | {"steps": 128})
    resume(folder, 256)
    assert len(np.unique(np.array(starts)[..., 0])) == 3 * 8


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_saves_what_was_learnt(name):
    command = [sys.executable, "-m", "hylo_gym", "train", REACH, "--steps", "1e9", "--out", "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not Path("run/model.zip").exists():
            time.sleep(0.1)
        time.sleep(1)
        process.send_signal(getattr(signal, name))
        assert "hylo-gym train --resume run" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert record_of("run")["interrupted"]
    assert PPO.load("run/model.zip").num_timesteps > 0


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_a_crashed_run_resumes_from_its_last_save(algorithm, monkeypatch):
    def crash(steps, *_):
        if steps > 500:
            raise MemoryError

    monkeypatch.setattr(session, "_SAVE_EVERY", 0)
    settings = SMALL | {"steps": 640}
    with pytest.raises(MemoryError):
        train(REACH, algorithm.__name__, out="run", settings=settings, progress=crash)
    before, seen = record_of("run"), []
    assert before["interrupted"]
    assert 384 <= before["steps"] < 512
    resume("run", progress=lambda steps, *_: seen.append(steps))
    after, model = record_of("run"), algorithm.load("run/model.zip")
    assert seen[0] > before["steps"]
    assert (after["steps"], model.num_timesteps, after["interrupted"]) == (640, 640, False)
    assert after["curve"][: len(before["curve"])] == before["curve"] != after["curve"]
    if algorithm is SAC:
        model.load_replay_buffer("run/replay_buffer.pkl")
        assert model.replay_buffer.size() * 8 == 640
    with pytest.raises(ConfigError, match="is finished"):
        resume("run")


def test_a_run_resumes_on_its_own_task_file_and_anywhere(monkeypatch):
    Path("tasks.json").write_text('{"tasks": [{"base": "mujoco/planar_reach_fixed"}]}')
    train(REACH, out="run", tasks="tasks.json", settings=SMALL | {"steps": 64}, workers=1)
    assert record_of("run")["recipe"]["keywords"] == {}
    monkeypatch.chdir("run")
    resume(".", 128, threads=1)
    with pytest.raises(ConfigError, match="obs_mode can't change"):
        resume(".", 256, obs_mode="dict")
    Path("../tasks.json").write_text('{"tasks": [{"base": "mujoco/planar_reach_random"}]}')
    with pytest.raises(ConfigError, match="has changed since"):
        resume(".", 256)


def test_a_divergence_is_named():
    with pytest.raises(ConfigError, match="lower learning_rate"):
        train(REACH, settings=SMALL | {"learning_rate": 1e9})


def test_a_run_of_format_1_evaluates_and_resumes():
    shutil.copytree(Path(__file__).with_name("stored") / "run-format1", "run")
    stored = record_of("run")
    rate = hylo_gym.evaluate(stored["environment"], "run", 1000).success_rate
    assert rate == stored["heldout"]["success_rate"]
    assert main(["train", "--resume", "run", "--steps", "8192"]) == 0
    assert record_of("run")["steps"] == 8192


def test_settings_reach_the_model_and_each_term_reaches_tensorboard(capsys):
    settings = "gamma=.5", "layers=8,4", "standardise=False", "episode_steps=5", "slots=64"
    assert main(["train", REACH, "--steps", "2048", "--json", "--set", *settings]) == 0
    folder = Path(json.loads(capsys.readouterr().out)["folder"])
    model, board = PPO.load(folder / "model.zip"), EventAccumulator(str(folder / "tensorboard"))
    assert (model.gamma, model.policy.net_arch) == (0.5, [8, 4])
    last = {tag: board.Scalars(tag)[-1].value for tag in board.Reload().Tags()["scalars"]}
    assert last["reward/time"] == pytest.approx(-0.05, abs=0.001)
    terms = sum(last[f"reward/{name}"] for name in ("distance", "success", "time"))
    assert terms == pytest.approx(last["episode/return"], abs=1e-6)
    assert "train/value_loss" in last
    with Image.open(folder / "curve.png") as picture:
        red, _, blue, _ = np.asarray(picture, int).T
    assert (blue - red > 100).sum() > 500  # the curves


def test_standardising_follows_the_rollouts_and_is_saved_with_the_model(monkeypatch):
    seen, update = [], PPO.train
    monkeypatch.setattr(
        PPO, "train", lambda self: (seen.append(self.rollout_buffer.observations), update(self))
    )
    settings = SMALL | {"steps": 4 * 128, "rollout_steps": 16, "standardise": True}
    model = PPO.load(train(REACH, settings=settings) / "model.zip")
    extractor = model.policy.features_extractor
    learnt_from = np.concatenate(seen[:-1]).reshape(3 * 128, -1)
    assert extractor.mean.numpy() == pytest.approx(learnt_from.mean(axis=0), abs=1e-5)
    assert extractor.variance.numpy() == pytest.approx(learnt_from.var(axis=0), rel=1e-3)
    assert max(episode["l"] for episode in model.ep_info_buffer) == 5


@pytest.mark.slow
def test_sac_learns_to_reach():
    folder = train(REACH, "SAC", settings={"steps": 30_000})
    assert record_of(folder)["heldout"]["success_rate"] >= 0.95


@pytest.mark.slow
def test_the_arm_learns_to_reach():
    assert main(["train", "hylo/ArmReach-v1", "--out", "run"]) == 0
    assert json.loads(Path("run/run.json").read_text())["heldout"]["success_rate"] >= 0.95


@pytest.mark.parametrize(("gpu_seconds", "chosen"), [(0.5, "cuda"), (0.9, "cpu"), (3, "cpu")])
def test_a_gpu_is_used_only_if_it_is_clearly_quicker(gpu_seconds, chosen, monkeypatch):
    """The GPU is a stand-in: its presence and its timing are given."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    seconds = {"cpu": 1, "cuda": gpu_seconds}
    monkeypatch.setattr(devices, "seconds_on", lambda device, _: seconds[device.type])
    assert devices.build_on("auto", lambda device: device.type) == chosen


@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_timing_a_device_sees_a_larger_network_and_leaves_the_model_alone(algorithm):
    def seconds(width):
        venv, sizes = make_vec_env(REACH, 64, obs_mode="dict"), {"net_arch": [width, width]}
        model = algorithm("MultiInputPolicy", venv, policy_kwargs=sizes)
        took = devices.seconds_on(torch.device("cpu"), model)
        assert all(each.grad is None for each in model.policy.parameters())
        return took

    assert seconds(8) < seconds(1024)


def test_a_device_is_used_or_refused_by_name(capsys):
    assert main(["train", toys.COUNTER, "--steps", "1e2", "--device", "cpu"]) == 0
    assert main(["train", toys.COUNTER, "--device", "cuda:99", "--out", "run"]) == 1
    assert "can't use the device 'cuda:99'" in capsys.readouterr().err
    assert not Path("run").exists()
