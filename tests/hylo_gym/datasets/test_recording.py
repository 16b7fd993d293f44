import importlib
import json
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hylo_gym
from hylo_core import ConfigError, HyloError, Predicate, RecordingError
from hylo_envs.tasks.planar.planar_reach import PlanarReach
from hylo_gym import Replay
from hylo_gym.cli import main
from hylo_gym.datasets.file import RecordingFile
from hylo_gym.wrappers import SuccessRule
from tests.rollouts import BUILTIN_IDS, REACH, task_of
from tests.toys import COUNTER, ROCKET

STORED = Path(__file__).with_name("stored") / "recording-format1.hylo"


NEEDS_MINARI = pytest.mark.needs("minari")


@pytest.fixture
def minari(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path_factory.mktemp("minari")))
    return importlib.import_module("minari")


def numbers(path, **keywords):
    return sorted(each.task.episode_index for each in Replay(path, **keywords))


@pytest.mark.parametrize("id_", BUILTIN_IDS)
def test_a_replay_is_what_a_plain_env_gives(id_):
    hylo_gym.record(id_, "random", 4, out="r", num_envs=3, max_episode_steps=20)
    trajectories, env = list(Replay("r", num_envs=3)), gym.make(id_)
    assert len(trajectories) == 4
    for each in trajectories:
        first = env.reset(options={"task": each.task})[0]
        seen, *columns, _ = zip(*map(env.step, each.actions), strict=True)
        assert np.array_equal(each.observations, [first, *seen])
        assert np.array_equal([each.rewards, each.terminated, each.truncated], columns)


def test_chunks_wrappers_and_workers_are_stored_as_single_steps():
    expert = hylo_gym.expert(REACH)

    def plans(observations, *_):
        return np.repeat(expert(observations)[:, None], 3, axis=1) / 2

    held = [lambda envs: SuccessRule(envs, hold_steps=2)]
    report = hylo_gym.record(REACH, plans, 9, out="r", replan=3, wrappers=held, workers=2)
    replayed = sorted((e.task.episode_index, e.rewards.sum(), len(e.actions)) for e in Replay("r"))
    assert np.array(replayed) == pytest.approx(np.array([(e[1], *e[3:]) for e in report.episodes]))
    assert {each.length % 3 for each in report.episodes} != {0}


@NEEDS_MINARI
def test_a_divergence_replays_and_is_left_out_of_an_export(minari):
    def policy(observations, starts, _):
        return np.c_[np.ones(len(starts)), starts & (observations[:, 0] < -0.5)]

    report = hylo_gym.record(ROCKET, policy, 20, out="r")
    assert len(numbers("r", id=ROCKET, outcomes="sim_error")) == report.sim_errors > 0
    hylo_gym.to_minari("r", "rocket-v0", id=ROCKET)
    assert len(minari.load_dataset("rocket-v0")) == 20 - report.sim_errors


def test_a_replay_takes_any_camera_and_observation_mode():
    hylo_gym.record(REACH, "expert", 1, out="r", obs_mode="state")
    (flat,), (seen,) = Replay("r"), Replay("r", cameras={"top": (8, 12)})
    assert seen.observations["top"].shape == (len(flat.observations), 8, 12, 3)
    assert np.array_equal(seen.observations["joint_pos"], flat.observations[:, :2])


class Heavier(PlanarReach):
    def build_model(self):
        model = super().build_model()
        model.dof_damping *= 1.01
        return model


class PaysLater(PlanarReach):
    def reward(self, state, outcome, actions):
        return super().reward(state, outcome, actions) | {"time": 1.0 + (self.steps >= 5)}


class Mirrored(PlanarReach):
    def distort(self, flat):
        flat[:, 2:4] *= np.where(self.steps == 2, -1, 1)[:, None]


@pytest.mark.parametrize(
    ("changed", "step", "first", "why"),
    [
        (Heavier, 1, "joint_pos", "fingerprint was"),
        (PaysLater, 5, "the reward", "the task's code"),
        (Mirrored, 2, "joint_vel", "the task's code"),
    ],
)
def test_a_replay_says_where_and_why_it_differs(changed, step, first, why, capsys):
    hylo_gym.record(REACH, "expert", 3, out="r")
    assert main(["replay", "r"]) == 0
    assert "3 of 3 episodes replay exactly" in capsys.readouterr().out
    assert main(["replay", "r", "--env", f"{__file__}:{changed.__name__}", "--json"]) == 1
    for found in json.loads(capsys.readouterr().out)["differences"]:
        assert (found["step"], found["what"][0], why in found["why"]) == (step, first, True)
    with pytest.raises(RecordingError, match=f"step {step}, in {first}"):
        list(Replay("r", id=changed))


def test_a_recording_cut_at_any_byte_keeps_its_whole_episodes_and_resumes():
    hylo_gym.record(COUNTER, "random", 3, out="whole", num_envs=1, max_episode_steps=2)
    whole = Path("whole").read_bytes()
    start = whole.index(b"\n") + 1
    for size in range(start, len(whole)):
        Path("cut").write_bytes(whole[:size])
        assert len(RecordingFile("cut").episodes()) == (size - start) * 3 // (len(whole) - start)
        if size % 20 == 0:
            hylo_gym.record(COUNTER, "random", 3, out="cut", num_envs=1, max_episode_steps=2)
            assert Path("cut").read_bytes() == whole
    for policy, message in (("random", "never overwritten"), ("idle", "differs in: policy")):
        with pytest.raises(ConfigError, match=message):
            hylo_gym.record(COUNTER, policy, 3, out="whole", max_episode_steps=2)
    assert Path("whole").read_bytes() == whole


@given(data=st.data())
def test_damage_to_an_episode_is_always_noticed(data, tmp_path_factory):
    content, path = bytearray(STORED.read_bytes()), tmp_path_factory.mktemp("damaged") / "r"
    where = data.draw(st.integers(content.index(b"\n") + 1, len(content) - 1))
    content[where] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    with pytest.raises(RecordingError, match="damaged after byte"):
        Replay(path)


def test_a_killed_recording_replays():
    command = "record", REACH, "--policy", "expert", "--episodes", "1e7", "--out", "r"
    with subprocess.Popen([sys.executable, "-m", "hylo_gym", *command]) as process:
        while process.poll() is None and not (
            Path("r").exists() and Path("r").stat().st_size > 1e6
        ):
            time.sleep(0.01)
        process.kill()
    assert len(numbers("r")) > 500


def test_a_job_that_stored_nothing_is_in_nobodys_way():
    with pytest.raises(ConfigError, match="replan is 3"):
        hylo_gym.record(REACH, "expert", 2, out="r", replan=3)
    hylo_gym.record(REACH, "expert", 2, out="r")
    assert numbers("r") == [0, 1]


def test_a_second_job_on_one_file_loses_nothing():
    def other_job(done, total):
        hylo_gym.record(COUNTER, "idle", 4, out="r")

    with pytest.raises(RecordingError, match="Another job"):
        hylo_gym.record(COUNTER, "idle", 4, out="r", num_envs=1, progress=other_job)
    assert numbers("r", id=COUNTER) == [0, 1, 2, 3]


def test_a_recording_of_format_1_replays():
    assert numbers(STORED) == [0, 1]


def never(state, *_, **__):
    return False


@pytest.mark.parametrize(
    "edit",
    [
        lambda header: header.update(id="planted.py:Env"),
        lambda header: header["plan"]["keywords"].update(command=[sys.executable, "planted.py"]),
        lambda header: header["plan"]["tasks"][0].update(
            success=Predicate(kind="callable", ref="planted.py:judge").model_dump()
        ),
    ],
)
def test_a_recording_has_no_code_run_unless_it_is_trusted(edit):
    line, rest = STORED.read_bytes().split(b"\n", 1)
    edit(header := json.loads(line))
    Path("r").write_bytes(json.dumps(header).encode() + b"\n" + rest)
    Path("planted.py").write_text("open('ran', 'w').close()")
    with pytest.raises(RecordingError, match="--trust"):
        list(Replay("r"))
    assert not Path("ran").exists()
    with pytest.raises(HyloError):
        list(Replay("r", trust=True))
    assert Path("ran").exists()


@pytest.mark.parametrize("keywords", [{}, {"cameras": {"top": [40, 40]}}])
@NEEDS_MINARI
def test_minari_reads_an_export_back_and_its_env_repeats_it(keywords, capsys, minari):
    hylo_gym.record(REACH, "expert", 3, out="r", task=1)
    command = ["export", "r", "--minari", "reach/expert-v0", "--keywords", json.dumps(keywords)]
    assert [main(command), main(command)] == [0, 1]
    assert "never overwritten" in capsys.readouterr().err
    dataset = minari.load_dataset("reach/expert-v0")
    env = dataset.recover_environment()
    assert len(dataset) == 3
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        first = env.reset(seed=int(about["seed"]))[0]
        seen, rewards, terminated, *_ = zip(*map(env.step, episode.actions), strict=True)
        expected = [each["top"] if keywords else each for each in (first, *seen)]
        observations = episode.observations["top"] if keywords else episode.observations
        assert np.array_equal(observations, expected)
        assert np.array_equal([episode.rewards, episode.terminations], [rewards, terminated])
        assert episode.infos["success"][-1]


@NEEDS_MINARI
def test_minaris_env_runs_a_task_of_the_users_own(minari):
    own = task_of(REACH, id="own", params={"target": [0.1, 0.4]}, max_steps=7).spec
    hylo_gym.record(REACH, "idle", 1, out="r", task=own)
    hylo_gym.to_minari("r", "own-v0", workers=1)
    env = minari.load_dataset("own-v0").recover_environment()
    assert "workers" not in env.spec.kwargs
    env.reset(seed=0)
    assert env.unwrapped.task.spec == own


@NEEDS_MINARI
def test_a_failed_export_leaves_no_dataset(minari):
    hylo_gym.record(REACH, "expert", 2, out="r")
    with pytest.raises(RecordingError, match="didn't replay"):
        hylo_gym.to_minari("r", "reach-v0", id=Heavier)
    assert not minari.list_local_datasets()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"replay {__file__}", "no recording of format 1"),
        ("replay missing", "missing"),
        (f"replay {STORED} --env hylo/PickCube-v0", "this env has"),
        (f"replay {STORED} --video v.mp4 --camera tpo", "Unknown camera"),
        (f"replay {STORED} --camera top", "for a video"),
        (f"replay {STORED} --only failure", "no such episode"),
        (f'replay {STORED} --keywords {{"task":0}}', "takes no task"),
        pytest.param(
            f"export {STORED} --minari no.version", "like pick/expert-v0", marks=NEEDS_MINARI
        ),
        pytest.param(
            f"export {STORED} --minari none-v0 --only sim_error",
            "no episode to export",
            marks=NEEDS_MINARI,
        ),
        (f"record {REACH} --policy idle --out {__file__}", "no recording of format 1"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_no_file(arguments, message, capsys):
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())
