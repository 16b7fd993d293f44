"""A recording holds what happened, so reading, drawing and starting from it simulate nothing."""

import os
import pickle
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import hylo_gym
from hylo_core import (
    Action,
    CapabilityError,
    ConfigError,
    Observation,
    ObservationSpec,
    RecordingError,
    SnapshotInit,
)
from hylo_envs.physics.cpu import CpuPhysics
from hylo_gym import Replay
from tests.hylo_envs.tasks.arm.arms import PICK, VARIED
from tests.hylo_gym.viewing.test_viewing import frames_of
from tests.rollouts import BUILTIN_IDS, REACH, assert_same, flat, task_of
from tests.toys import COUNTER, Counter

FRONT = {"front": (48, 48)}


def forbid_physics(monkeypatch):
    def step(self, moving):
        assert moving is not None
        assert not moving.any()
        return {}

    monkeypatch.setattr(CpuPhysics, "step", step)


def test_it_is_a_collection_in_the_plans_order():
    hylo_gym.record(REACH, "expert", 3, out="r", tasks="all")
    replay = pickle.loads(pickle.dumps(Replay("r")))
    order = [(task.id, number) for task in hylo_gym.tasks(REACH) for number in range(3)]
    assert [(each.task.spec.id, each.task.episode_index) for each in replay] == order
    assert_same([replay[4], replay[-1], *replay[:2]], [list(replay)[i] for i in (4, 5, 0, 1)])
    with pytest.raises(IndexError):
        replay[6]


def test_reading_needs_no_env():
    hylo_gym.record(COUNTER, "idle", 2, out="r")
    assert Replay("r", obs_mode="dict")[1].observations["robot_total"][0] == np.float32(0.01)


@pytest.mark.parametrize("place", [{}, {"workers": 2}])
def test_cameras_are_drawn_from_the_stored_states(place, monkeypatch):
    task = task_of(PICK, params=VARIED, max_steps=25).spec
    hylo_gym.record(PICK, "expert", 2, out="r", task=task, **place)
    simulated = Replay("r", check=True, cameras=FRONT)[1]
    forbid_physics(monkeypatch)
    with closing(Replay("r", cameras=FRONT)) as replay:
        read = replay[1]
    assert_same(read.observations["object_pos"], simulated.observations["object_pos"])
    assert (read.observations["front"] != simulated.observations["front"]).mean() < 1e-4
    assert (read.observations["front"][0] != read.observations["front"][-1]).mean() > 0.01


def test_an_episode_goes_on_from_any_step(monkeypatch):
    task = task_of(PICK, params=VARIED).spec
    hylo_gym.record(PICK, "expert", 1, out="r", task=task)
    with monkeypatch.context() as patch:
        forbid_physics(patch)
        episode, snapshot = Replay("r")[0], Replay("r").snapshot(0, 12)
    with hylo_gym.make_native(PICK) as env:
        env.restore(snapshot)
        results = [env.step(Action(data=action)) for action in episode.actions[12:]]
    seen = [flat(result.observation) for result in results]
    np.testing.assert_allclose(seen, episode.observations[13:], atol=1e-3)
    assert [each.reward for each in results] == pytest.approx(episode.rewards[12:], abs=1e-4)
    assert [each.terminated for each in results] == episode.terminated[12:].tolist()
    Path("start").write_bytes(snapshot)
    later = task.model_copy(update={"init": SnapshotInit(uri="start")})
    first = gym.make(PICK, task=later).reset()[0]
    np.testing.assert_allclose(first, episode.observations[12], atol=1e-5)


def test_it_gives_privileged_state_and_rewards_under_other_weights():
    own, other = {"grasp": 0}, {"grasp": 3, "reach": 0}
    task = task_of(PICK, params={"mass": [1, 2], "reward_weights": own}).spec
    hylo_gym.record(PICK, "expert", 1, out="r", task=task)
    episode = Replay("r", privileged=True, reward_weights=other)[0]
    spec = task.model_copy(update={"params": task.params | {"reward_weights": other}})
    with hylo_gym.make_native(PICK) as env:
        env.reset(episode.task.model_copy(update={"spec": spec}))
        rewards = [env.step(Action(data=action)).reward for action in episode.actions]
        for key, values in env.privileged_state().items():
            assert episode.privileged[key][-1] == pytest.approx(values, abs=1e-6)
    assert episode.rewards == pytest.approx(rewards, abs=1e-6)
    assert episode.rewards.sum() > Replay("r")[0].rewards.sum() + 1


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"reward_weights": {"tim": 1}}, ConfigError, "Did you mean 'time'"),
        ({"reward_weights": {"time": True}}, ConfigError, "must be a number"),
        ({"backend": "warp"}, ConfigError, "another backend"),
        ({"obs_mode": "pixels"}, ConfigError, "Unknown obs_mode"),
    ],
)
def test_what_a_recording_cannot_give_is_refused(keywords, error, message):
    hylo_gym.record(REACH, "idle", 1, out="r")
    with pytest.raises(error, match=message):
        list(Replay("r", **keywords))


class Unrepeatable(Counter):
    """Its camera shows noise, which it can't draw again."""

    shown = []

    def spec(self):
        seen = ObservationSpec(state={"robot.total": (1,)}, cameras={"eye": (6, 8, 3)})
        spec = super().spec().with_capabilities(seedable=False, snapshot=False)
        return spec.model_copy(update={"observation": seen})

    def _seen(self):
        self.shown.append(np.random.default_rng().integers(256, size=(6, 8, 3), dtype=np.uint8))
        return Observation(state={"robot.total": self.total}, images={"eye": self.shown[-1]})

    def reset(self, task):
        super().reset(task)
        return self._seen()

    def step(self, action):
        return super().step(action).model_copy(update={"observation": self._seen()})


def test_an_env_that_is_not_seedable_is_recorded_with_every_image_even_in_a_chunk():
    Unrepeatable.shown.clear()
    hylo_gym.record(Unrepeatable, lambda *_: np.zeros((1, 5, 1)), 1, out="r", replan=5)
    (episode,) = Replay("r", video="v.mp4", size=32)
    assert np.array_equal(episode.observations["eye"], Unrepeatable.shown[:11])
    assert frames_of("v.mp4").shape == (15, 32, 64, 3)
    with pytest.raises(RecordingError, match="can't play an episode again"):
        list(Replay("r", id=Unrepeatable, check=True))
    with pytest.raises(CapabilityError, match="no privileged state"):
        list(Replay("r", privileged=True))


def test_a_pick_cube_recording_takes_under_400_bytes_a_step():
    report = hylo_gym.record(PICK, "expert", 200, out="r")
    assert Path("r").stat().st_size / sum(each.length for each in report.episodes) < 400


READ_ELSEWHERE = """
import pickle, sys, hylo_gym
from pathlib import Path
read = {}
for path in Path().glob("*.hylo"):
    read[path.stem] = list(hylo_gym.Replay(path))
    list(hylo_gym.Replay(path, episodes=1, video=path.with_suffix(".mp4"), size=16))
Path("read").write_bytes(pickle.dumps(read))
"""


@pytest.mark.slow
def test_every_task_reads_and_films_on_a_processor_that_rounds_differently():
    ids = {id_[5:]: id_ for id_ in BUILTIN_IDS}
    for name, id_ in ids.items():
        hylo_gym.record(id_, "expert", 40, out=f"{name}.hylo")
    older = {
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    }
    subprocess.run([sys.executable, "-c", READ_ELSEWHERE], env=os.environ | older, check=True)
    read = pickle.loads(Path("read").read_bytes())
    for name in ids:
        assert_same(read[name], list(Replay(f"{name}.hylo")))
        assert len(frames_of(f"{name}.mp4")) > len(read[name][0].actions)
