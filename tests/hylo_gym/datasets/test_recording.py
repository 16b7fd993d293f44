import contextlib
import json
import os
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
from hylo_envs.tasks.point.point_reach import PointReach
from hylo_gym import Replay
from hylo_gym.cli import main
from hylo_gym.datasets.opening import open_recording
from hylo_gym.wrappers import SuccessRule
from tests.rollouts import BUILTIN_IDS, REACH, assert_same
from tests.toys import COUNTER

STORED = Path(__file__).with_name("stored") / "recording-format1.hylo"


NEEDS_MINARI = pytest.mark.needs("minari")


def numbers(path, **keywords):
    return sorted(each.task.episode_index for each in Replay(path, **keywords))


@pytest.mark.parametrize("id_", BUILTIN_IDS)
def test_a_replay_is_what_a_plain_env_gives(id_):
    hylo_gym.record(id_, "random", 4, out="r", num_envs=3, max_episode_steps=20)
    trajectories, env = list(Replay("r")), gym.make(id_)
    assert not any(each.difference for each in Replay("r", check=True, num_envs=3))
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
    assert main(["replay", "r", "--check"]) == 0
    assert "3 of 3 episodes replay exactly" in capsys.readouterr().out
    assert (
        main(["replay", "r", "--env", f"{__file__}:{changed.__name__}", "--check", "--json"]) == 1
    )
    for found in json.loads(capsys.readouterr().out)["differences"]:
        assert (found["step"], found["what"][0], why in found["why"]) == (step, first, True)
    with pytest.raises(RecordingError, match=f"step {step}, in {first}"):
        list(Replay("r", id=changed, check=True))


def test_a_recording_of_format_1_that_is_cut_keeps_its_whole_episodes_and_is_a_part():
    whole = STORED.read_bytes()
    counts = []
    for size in range(whole.index(b"\n") + 1, len(whole), 7):
        Path("cut").write_bytes(whole[:size])
        counts.append(open_recording("cut").count)
    assert sorted(set(counts)) == [0, 1]
    assert counts == sorted(counts)
    with pytest.raises(RecordingError, match="1 of its 2 episodes"):
        Replay("cut")
    assert len(numbers("cut", partial=True)) == 1


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9999])
@pytest.mark.parametrize("command", ["replay", "replay --partial", "export --lerobot data"])
def test_a_recording_that_was_not_copied_whole_is_refused(share, command, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "lerobot.datasets", sys)  # it never gets to use it
    hylo_gym.record(REACH, "expert", 300, out="r")
    os.truncate("r", int(share * Path("r").stat().st_size))
    assert main([*command.split(), "r"]) == 1
    assert "was not copied whole" in capsys.readouterr().err


def test_a_shard_is_read_only_as_a_part(capsys):
    hylo_gym.record(REACH, "expert", 6, out="r", shard=(2, 2))
    assert [main(["replay", "r"]), main(["replay", "r", "--partial"])] == [1, 0]
    assert "the file has 3 of 6 episodes" in capsys.readouterr().out
    assert [each.task.episode_index for each in Replay("r", partial=True)] == [3, 4, 5]


def test_a_recording_is_extended_and_never_overwritten():
    whole = hylo_gym.record(REACH, "expert", 31, out="whole")
    hylo_gym.record(REACH, "expert", 30, out="r")
    before = Path("r").read_bytes()
    assert hylo_gym.record(REACH, "expert", 30, out="r").is_complete
    for policy, count, message in (("expert", 29, "never overwritten"), ("idle", 31, "in: policy")):
        with pytest.raises(ConfigError, match=message):
            hylo_gym.record(REACH, policy, count, out="r")
    assert Path("r").read_bytes() == before
    assert hylo_gym.record(REACH, "expert", 31, out="r").episodes == whole.episodes
    assert_same(list(Replay("r")), list(Replay("whole")))


def test_an_interrupted_recording_can_be_declared_finished():
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hylo_gym.record(REACH, "expert", 100, out="r", num_envs=1, progress=interrupt)
    hylo_gym.record(REACH, "expert", 3, out="r")
    assert numbers("r") == [0, 1, 2]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "r"
    hylo_gym.record(REACH, "expert", 4, out=path)
    return path.read_bytes(), list(Replay(path))


@given(data=st.data())
def test_damage_to_any_byte_is_noticed_or_harmless(data, small, tmp_path_factory):
    content, path = bytearray(small[0]), tmp_path_factory.mktemp("damaged") / "r"
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    with contextlib.suppress(RecordingError):
        assert_same(list(Replay(path)), small[1])


@given(data=st.data())
def test_damage_to_an_episode_of_format_1_is_always_noticed(data, tmp_path_factory):
    content, path = bytearray(STORED.read_bytes()), tmp_path_factory.mktemp("damaged") / "r"
    where = data.draw(st.integers(content.index(b"\n") + 1, len(content) - 1))
    content[where] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    with pytest.raises(RecordingError, match="damaged after byte"):
        Replay(path)


def has_committed(size):
    """While there is a journal, the file's last bytes may still be taken back."""
    return Path("r").exists() and Path("r").stat().st_size > size and not Path("r-journal").exists()


def test_a_killed_recording_replays():
    command = "record", REACH, "--policy", "expert", "--episodes", "1e7", "--out", "r"
    with subprocess.Popen([sys.executable, "-m", "hylo_gym", *command]) as process:
        while process.poll() is None and not has_committed(3e6):
            time.sleep(0.01)
        process.kill()
    assert len(numbers("r", partial=True)) > 500


def test_a_job_that_stored_nothing_is_in_nobodys_way():
    with pytest.raises(ConfigError, match="replan is 3"):
        hylo_gym.record(REACH, "expert", 2, out="r", replan=3)
    hylo_gym.record(REACH, "expert", 2, out="r")
    assert numbers("r") == [0, 1]


def test_a_second_job_on_one_file_is_refused():
    def other_job(done, total):
        with pytest.raises(ConfigError, match="Another job"):
            hylo_gym.record(COUNTER, "idle", 4, out="r")

    hylo_gym.record(COUNTER, "idle", 4, out="r", num_envs=1, progress=other_job)
    assert numbers("r") == [0, 1, 2, 3]


def test_a_recording_of_format_1_replays():
    assert numbers(STORED) == [0, 1]


def test_one_command_rewrites_format_1_as_format_2(monkeypatch):
    assert main(["upgrade", str(STORED), "--out", "new"]) == 0
    old = list(Replay(STORED))
    monkeypatch.setattr(PointReach, "act", None)
    assert_same(list(Replay("new")), old)


class RoundsOtherwise(PointReach):
    def distort(self, flat):
        flat += 1e-12


def test_an_upgrade_that_differs_needs_the_users_word(capsys):
    command = ["upgrade", str(STORED), "--out", "new", "--env", f"{__file__}:RoundsOtherwise"]
    assert main(command) == 1
    assert "pass --inexact" in capsys.readouterr().err
    assert not list(Path().iterdir())
    assert main([*command, "--inexact"]) == 0
    assert "2 episodes differ" in capsys.readouterr().out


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
