"""RoboCasa's real code as far as it runs without its assets, and a stand-in scene beyond."""

from pathlib import Path

import gymnasium as gym
import pytest

import hylo_gym
from hylo_core import SnapshotInit
from hylo_gym.registry import entries as registry
from tests.hylo_envs.upstream import checks
from tests.hylo_envs.upstream.checks import episode
from tests.rollouts import assert_same, play

pytestmark = pytest.mark.upstream
STAND_IN = f"{Path(__file__).with_name('stand_in_kitchen.py')}:StandIn"


@pytest.fixture(scope="module")
def tasks():
    return {task.id: task for task in hylo_gym.tasks("robocasa.kitchen")}


def test_the_ids_are_robocasas_atomic_tasks_with_its_horizons(tasks):
    kitchens = [each for each in registry.ids.values() if each.name == "robocasa.kitchen"]
    ids = {each.task: gym.spec(each.id).max_episode_steps for each in kitchens}
    assert ids == {id_: task.max_steps for id_, task in tasks.items() if "atomic_seen" in task.tags}
    assert sum("target50" in task.tags for task in tasks.values()) == 50


def test_a_real_kitchen_gets_as_far_as_its_assets_and_says_how_to_get_them(tasks):
    env = hylo_gym.make_native("robocasa.kitchen")
    with env, pytest.raises(ImportError, match="download_kitchen_assets"):
        env.reset(episode(tasks["robocasa/OpenDrawer"]))


def test_actions_instructions_and_snapshot_starts_on_the_real_robot(tasks):
    task = tasks["robocasa/OpenDrawer"]
    with hylo_gym.make_native(STAND_IN, runtime="robocasa") as env:
        for seed in (1, 2):
            assert env.reset(episode(task, seed)).instruction == f"OpenDrawer, in kitchen {seed}"
        actions = checks.wiggles(env, 20)
        play(env, actions[:10])
        Path("start").write_bytes(env.snapshot())
        rest = play(env, actions[10:])
        first = env.reset(episode(task, 9, init=SnapshotInit(uri="start")))
        assert first.instruction == "OpenDrawer, in kitchen 2"
        assert_same(play(env, actions[10:]), rest)
        checks.assert_gripper_is_honest(env, episode(task))
        checks.assert_hand_labels_are_honest(env, episode(task))
