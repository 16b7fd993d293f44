"""A failure leaves nothing that blocks the next try, and loses no result."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import hylo_gym
from hylo_core import ConfigError, HyloError
from hylo_core.formats.files import HIDDEN
from hylo_gym.cli import main
from hylo_gym.rollouts.report import Report
from hylo_gym.sb3 import resume, train
from tests.hylo_gym.datasets.test_recording import STORED
from tests.hylo_gym.learning.test_training import SMALL, record_of
from tests.hylo_gym.viewing.test_viewing import frames_of
from tests.rollouts import POSIX, REACH, assert_same, task_of
from tests.toys import COUNTER

POINT = "hylo/PointReach-v0"
# It says when its imports are done, saves as often as it can, and may have a cap on a file's size.
LAUNCH = """
import resource, sys
from hylo_gym import cli
from hylo_gym.datasets import recording
from hylo_gym.evaluation import report_file
recording._COMMIT_EVERY = report_file._SAVE_EVERY = 0
cap, *arguments = sys.argv[1:]
if arguments[0] == "train":
    import hylo_gym.sb3
resource.setrlimit(resource.RLIMIT_FSIZE, (int(cap), int(cap)))
print(flush=True)
sys.exit(cli.main(arguments))
"""


def trained():
    record = record_of("out")
    return [record[name] for name in ("steps", "curve", "heldout")]


def evaluated():
    videos = {path.name: frames_of(path) for path in Path("videos").glob("*.mp4")}
    return Report.load("out").model_dump_json(exclude={"seconds"}), videos


def exported():
    import minari

    return [vars(each) for each in minari.load_dataset("lab/out-v0")]


def recorded():
    return list(hylo_gym.Replay("out"))


# Each command, and how to read its result.
WRITERS = {
    "record": (f"record {POINT} --policy random --episodes 200 --num-envs 16 --out out", recorded),
    "eval": (
        f"eval {POINT} --policy expert --episodes 300 --num-envs 16 --out out --video videos "
        "--videos 2",
        evaluated,
    ),
    "train": (f"train {POINT} --steps 8192 --out out --set held_out_episodes=20", trained),
    "play": (f"play {POINT} --episodes 3 --size 128 --video o.mp4", lambda: frames_of("o.mp4")),
    "replay": ("replay ../r --episodes 3 --size 128 --video o.mp4", lambda: frames_of("o.mp4")),
    "merge": ("merge ../1.json ../2.json --out out", lambda: Path("out").read_bytes()),
    "upgrade": (f"upgrade {STORED} --out out", recorded),
    "export": ("export ../r --minari lab/out-v0", exported),
}


@POSIX
@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.needs("minari")] * (n == "export")) for n in WRITERS],
)
def test_after_a_kill_or_a_size_cap_the_same_command_finishes_the_work(
    name, tmp_path, monkeypatch, capsys
):
    (command, result), moments = WRITERS[name], random.Random(name)
    hylo_gym.record(POINT, "expert", 100, out="r")
    for part in (1, 2):
        hylo_gym.evaluate(POINT, "expert", 2000, shard=(part, 2), out=f"{part}.json")

    def launch(folder, cap=-1):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / folder))
        arguments = [sys.executable, "-B", "-c", LAUNCH, str(cap), *command.split()]
        process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        process.stdout.readline()
        return process

    def assert_finishes():
        if main(command.split()):  # it had finished before the kill
            assert re.search("never overwrit|has videos already", capsys.readouterr().err)
        assert_same(result(), expected)

    process, began = launch("unbroken"), time.monotonic()
    process.communicate()
    seconds, expected = time.monotonic() - began, result()
    for attempt in range(3):
        with launch(f"killed{attempt}") as process:
            time.sleep(seconds * (attempt + moments.random()) / 3.5)
            process.kill()
        assert_finishes()
    for cap in (0, 2048, 51_200):
        process = launch(f"capped{cap}", cap)
        errors = process.communicate(timeout=120)[1].decode()
        assert "Traceback" not in errors
        assert process.returncode == 1 or (cap > 2048 and not process.returncode)
        assert_finishes()
        assert not list(Path().rglob(f"{HIDDEN}*"))


def never(*_):
    raise AssertionError("The policy ran before the outputs were checked.")


@pytest.mark.parametrize(
    "output",
    [{"out": "nowhere/report"}, {"out": "r" * 300}, {"video": "file/videos"}, {"video": "v" * 300}],
    ids=lambda output: f"{output!s:.24}",
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(output):
    Path("file").touch()
    with pytest.raises(HyloError, match=r"no folder|Can't write"):
        hylo_gym.evaluate(COUNTER, never, **output)


def lose_the_folder(observations, *_):
    shutil.rmtree("results", ignore_errors=True)
    return np.ones((len(observations), 1))


def test_the_result_is_shown_even_if_it_cannot_be_saved(capsys):
    Path("results").mkdir()
    policy = f"{__name__}:lose_the_folder"
    assert main(["eval", COUNTER, "--policy", policy, "--out", "results/r"]) == 1
    shown, errors = capsys.readouterr()
    assert "100 of 100" in shown
    assert "Can't write results/r" in errors


def test_any_task_id_is_shown_and_filmed():
    task = task_of(POINT, id="拿起é" * 200, max_steps=2).spec.model_dump(mode="json")
    Path("tasks.json").write_text(json.dumps({"tasks": [task]}))
    command = f"-m hylo_gym eval {POINT} --policy idle --episodes 1 --tasks tasks.json".split()

    def run(*more):
        ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
        return subprocess.check_output([sys.executable, *command, *more], env=ascii_only)

    assert b"0 of 1" in run("--video", "videos")
    assert len(list(Path("videos").iterdir())) == 1
    assert list(json.loads(run("--json"))["tasks"]) == [task["id"]]


def test_a_second_ctrl_c_waits_for_the_last_save(monkeypatch):
    def press_ctrl_c(*_):
        signal.raise_signal(signal.SIGINT)

    write = Report.write_to
    monkeypatch.setattr(Report, "write_to", lambda *both: (press_ctrl_c(), write(*both)))
    with pytest.raises(KeyboardInterrupt):
        hylo_gym.evaluate(COUNTER, "idle", 5, num_envs=1, out="r", progress=press_ctrl_c)
    assert len(Report.load("r").episodes) == 1
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_run_has_one_writer():
    def second_job(*_):
        refused.append(main(["train", "--resume", "run"]))
        with pytest.raises(ConfigError, match="Another job"):
            train(REACH, out="run", settings=settings)

    settings, refused = SMALL | {"steps": 128}, []
    train(REACH, out="run", settings=settings, progress=second_job)
    resume("run", 256, second_job)
    assert set(refused) == {1}
    assert record_of("run")["steps"] == 256


def test_the_same_command_goes_on_with_its_unfinished_run_and_no_other():
    def stop(steps, *_):
        if steps == 256:
            signal.raise_signal(signal.SIGINT)

    settings, seen = SMALL | {"steps": 512}, []
    with pytest.raises(KeyboardInterrupt):
        train(REACH, out="run", settings=settings, progress=stop)
    with pytest.raises(ConfigError, match="--resume run"):
        train(REACH, out="run", settings=settings, seed=1)
    train(REACH, out="run", settings=settings, progress=lambda steps, *_: seen.append(steps))
    assert seen[0] > 256


def test_a_run_that_learnt_nothing_is_in_nobodys_way():
    with pytest.raises(ConfigError, match="lower learning_rate"):
        train(REACH, out="run", settings=SMALL | {"learning_rate": 1e9})
    assert record_of(train(REACH, out="run", settings=SMALL | {"steps": 128}))["heldout"]


@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_a_truncated_replay_buffer_is_named(share):
    buffer = train(REACH, "SAC", out="run", settings=SMALL | {"steps": 64}) / "replay_buffer.pkl"
    os.truncate(buffer, int(share * buffer.stat().st_size))
    with pytest.raises(ConfigError, match=r"replay_buffer\.pkl is damaged.*Delete it"):
        resume("run", 128)
    buffer.unlink()
    assert record_of(resume("run", 128))["steps"] == 128


@pytest.mark.parametrize(
    ("slots", "keywords", "message"),
    [(256, {"cameras": {"front": (4096, 4096)}}, "12.0 GiB"), (10**6, {}, "from 1 to 262144")],
)
def test_a_batch_past_a_limit_is_refused(slots, keywords, message):
    with pytest.raises(ConfigError, match=message):
        gym.make_vec("hylo/PickCube-v1", slots, **keywords)
