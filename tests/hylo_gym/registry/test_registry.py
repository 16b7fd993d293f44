import gymnasium as gym
import numpy as np
import pytest

import hylo_core as hylo
import hylo_gym
from hylo_core.batch.factories import choose_task
from hylo_envs.tasks.point.point_reach import PointReach
from hylo_gym.registry import entries as registry
from tests import toys
from tests.rollouts import BUILTIN_IDS, REACH


@pytest.mark.parametrize("id_", BUILTIN_IDS)
def test_each_id_registers_its_tasks_horizon(id_):
    entry = registry.ids[id_]
    assert choose_task(hylo_gym.tasks(id_), entry.task).max_steps == gym.spec(id_).max_episode_steps


@pytest.mark.parametrize("factory", [toys.COUNTER, toys.Counter, f"{toys.__file__}:Counter"])
def test_a_users_environment_gets_every_interface(factory):
    hylo_gym.register("toy.counter", factory, ids=["toy/Counter-v0"])
    assert gym.spec("toy/Counter-v0").max_episode_steps == 10
    assert gym.make("toy/Counter-v0").reset(seed=50)[0].tolist() == [0.5]
    assert gym.make_vec("toy/Counter-v0", 2).reset(seed=50)[1]["seed"].tolist() == [50, 51]
    assert hylo_gym.sb3.make_vec_env("toy/Counter-v0", 2).reset().shape == (2, 1)
    assert hylo_gym.make_native("toy.counter").spec().name == "toy.counter"
    assert hylo_gym.tasks("toy.counter") == list(toys.Counter.tasks)
    assert list(gym.make("toy/Counter-v0", obs_mode="dict").observation_space) == ["robot_total"]


def test_registering_again_replaces_the_ids():
    hylo_gym.register("toy", toys.COUNTER, ids=["toy/A-v0", "toy/B-v0"])
    hylo_gym.register("toy", toys.ROCKET, ids={"toy/A-v0": ("toy/rocket", 7)})
    assert "toy/B-v0" not in gym.registry
    assert hylo_gym.describe("toy/A-v0").action_labels == ("thrust", "overdrive")


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("hylo/PlanarReech-v0", "Did you mean 'hylo/PlanarReach-v0'"),
        ("nowhere:Thing", "no module 'nowhere'"),
        ("nowhere.py:Thing", "no file"),
        ("tests.toys:Countr", "Did you mean 'Counter'"),
        ("builtins:object", "no Environment"),
    ],
)
def test_a_wrong_name_is_explained(target, message):
    with pytest.raises(hylo.ConfigError, match=message):
        hylo_gym.make_native(target)


def test_the_layout_locates_each_key_through_other_wrappers():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make(REACH))
    flat, named = env.reset(seed=0)[0], gym.make(REACH, obs_mode="dict").reset(seed=0)[0]
    layout = hylo_gym.describe(env).layout
    assert list(layout) == list(named)
    assert all((flat[columns] == named[key]).all() for key, columns in layout.items())


def test_describe_drops_what_a_foreign_wrapper_made_untrue():
    env = gym.wrappers.RescaleAction(gym.make(REACH), np.float32(0), np.float32(1))
    action = hylo_gym.describe(env).spec.action
    assert (action.low, action.semantics) == ((0, 0), None)
    assert hylo_gym.describe(gym.wrappers.FrameStackObservation(env, 2)).layout == {}


def test_annotations_may_name_what_only_a_type_checker_imports():
    class Typed(PointReach):
        def __init__(self, speed: Unimported = 1):  # noqa: F821
            pass

    def policy(observations: Unimported, starts, instructions):  # noqa: F821
        return observations[:, :2]

    assert hylo_gym.evaluate(Typed, policy, 2, speed=2).counted == 2
