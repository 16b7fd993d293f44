import copy
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hylo_gym
from hylo_core import SnapshotError
from hylo_envs.tasks.planar.planar_reach import PlanarReach
from tests.rollouts import BUILTIN_IDS, REACH, assert_same, play, random_actions, task_of
from tests.toys import COUNTER

STORED = Path(__file__).parent / "stored"


def mid_episode(id_=REACH):
    env = hylo_gym.make_native(id_)
    env.reset(task_of(id_, max_steps=30))
    play(env, random_actions(id_, 5, seed=1))
    return env


@pytest.mark.parametrize("id_", [*BUILTIN_IDS, COUNTER])
def test_a_snapshot_restores_bit_for_bit_with_its_task_and_step_count(id_):
    env, actions = mid_episode(id_), random_actions(id_, 50)
    blob, expected = env.snapshot(), play(env, actions)
    for target in (env, hylo_gym.make_native(id_)):
        target.restore(blob)
        assert target.snapshot() == blob
        assert_same(play(target, actions), expected)


def test_a_snapshot_restores_in_another_process(tmp_path):
    env = mid_episode()
    (tmp_path / "blob").write_bytes(env.snapshot())
    script = f"""
import hylo_core, hylo_gym
env = hylo_gym.make_native("{REACH}")
env.restore(open("blob", "rb").read())
print(env.step(hylo_core.Action(data=[1.0, 0.0])).reward)"""
    printed = subprocess.check_output([sys.executable, "-c", script])
    assert float(printed) == play(env, [[1.0, 0.0]])[0]["reward"]


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.snapshot")), ids=lambda path: path.stem)
def test_snapshots_stored_by_every_release_still_restore(stored):
    name = stored.stem.partition("-")[0]
    env, expected = hylo_gym.make_native(name), play(mid_episode(name), random_actions(name, 50))
    env.restore(stored.read_bytes())
    rewards = [result["reward"] for result in play(env, random_actions(name, 50))]
    assert rewards == pytest.approx([result["reward"] for result in expected], abs=1e-6)


def test_a_batch_takes_and_restores_snapshots_by_slot():
    env, batch = mid_episode(), hylo_gym.make_native(REACH, 3)
    batch.reset_batch([task_of(REACH, seed) for seed in range(3)])
    before = batch.snapshot_batch()
    batch.restore_batch([env.snapshot(), before[2]], [2, 0])
    assert batch.snapshot_batch() == [before[2], before[1], env.snapshot()]


@given(st.data())
def test_any_damage_is_refused_and_changes_nothing(data):
    env = mid_episode()
    blob = env.snapshot()
    at = data.draw(st.integers(0, len(blob) - 1))
    flipped = blob[:at] + bytes([blob[at] ^ data.draw(st.integers(1, 255))]) + blob[at + 1 :]
    for damaged in (flipped, blob[:at], pickle.dumps(blob)):
        with pytest.raises(SnapshotError):
            env.restore(damaged)
    assert env.snapshot() == blob


def test_a_snapshot_of_another_model_is_refused():
    class Heavier(PlanarReach):
        def build_model(self):
            model = super().build_model()
            model.body_mass[1] *= 1.01
            return model

    with pytest.raises(SnapshotError, match="same model"):
        hylo_gym.make_native(Heavier).restore(mid_episode().snapshot())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("slots", [(), (3,)])
def test_a_copy_keeps_the_episode_the_keywords_and_the_seed_stream(clone, slots):
    make = gym.make_vec if slots else gym.make
    env = make(REACH, *slots, obs_mode="dict", max_episode_steps=20, task=1)
    clone(env).reset()  # copying works before the first reset too
    env.reset(seed=3)
    env.reset()
    env.step(np.ones((*slots, 2)))
    twin, actions = clone(env), random_actions(REACH, 19, *slots)
    expected = [*map(env.step, actions), env.reset()]
    assert np.all(expected[-2][3])
    assert_same([*map(twin.step, actions), twin.reset()], expected)
