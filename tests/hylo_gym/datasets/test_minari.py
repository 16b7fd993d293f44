import importlib
import json

import numpy as np
import pytest

import hylo_gym
from hylo_core import RecordingError
from hylo_gym.cli import main
from tests.hylo_gym.datasets.test_recording import Heavier, numbers
from tests.rollouts import REACH, task_of
from tests.toys import ROCKET

pytestmark = pytest.mark.needs("minari")


@pytest.fixture
def minari(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path_factory.mktemp("minari")))
    return importlib.import_module("minari")


def test_a_divergence_replays_and_is_left_out_of_an_export(minari):
    def policy(observations, starts, _):
        return np.c_[np.ones(len(starts)), starts & (observations[:, 0] < -0.5)]

    report = hylo_gym.record(ROCKET, policy, 20, out="r")
    assert len(numbers("r", id=ROCKET, outcomes="sim_error")) == report.sim_errors > 0
    hylo_gym.to_minari("r", "rocket-v0", id=ROCKET)
    assert len(minari.load_dataset("rocket-v0")) == 20 - report.sim_errors


@pytest.mark.parametrize("keywords", [{}, {"cameras": {"top": [40, 40]}}])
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


def test_minaris_env_runs_a_task_of_the_users_own(minari):
    own = task_of(REACH, id="own", params={"target": [0.1, 0.4]}, max_steps=7).spec
    hylo_gym.record(REACH, "idle", 1, out="r", task=own)
    hylo_gym.to_minari("r", "own-v0", workers=1)
    env = minari.load_dataset("own-v0").recover_environment()
    assert "workers" not in env.spec.kwargs
    env.reset(seed=0)
    assert env.unwrapped.task.spec == own


def test_a_failed_export_leaves_no_dataset(minari):
    hylo_gym.record(REACH, "expert", 2, out="r")
    with pytest.raises(RecordingError, match="didn't replay"):
        hylo_gym.to_minari("r", "reach-v0", id=Heavier, check=True)
    assert not minari.list_local_datasets()


def test_each_episode_keeps_its_task_and_can_be_played_again(minari):
    pick = "hylo/PickCube-v1"
    tasks = [
        task_of(pick, id=name, instruction=f"Lift the {name} cube.", params={"mass": mass}).spec
        for name, mass in (("light", 0.2), ("heavy", 10))
    ]
    hylo_gym.record(pick, "expert", 1, out="r", tasks=tasks, split="heldout")
    hylo_gym.to_minari("r", "lab/arm/pick-v0", privileged=True)
    assert list(minari.list_local_datasets()) == ["lab/arm/pick-v0"]
    assert minari.namespace.list_local_namespaces() == ["lab", "lab/arm"]
    dataset = minari.load_dataset("lab/arm/pick-v0")
    env, facts = dataset.recover_environment(), dataset.storage.get_episode_metadata(range(2))
    for task, episode, about in zip(tasks, dataset, facts, strict=True):
        assert (about["task_id"], about["instruction"]) == (task.id, task.instruction)
        assert json.loads(about["params"]) == task.params
        assert episode.infos["privileged"]["mass"][0] == pytest.approx(task.params["mass"])
        first = env.reset(seed=about.get("seed"), options=about["options"])[0]
        seen = [first, *(env.step(action)[0] for action in episode.actions)]
        assert np.array_equal(episode.observations, seen)
