"""Parts of a job merge only if all that could change a result is the same."""

import shutil
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

import hylo_gym
from hylo_core import ConfigError
from hylo_envs.robots.robot import PANDA
from hylo_gym.policies.identity import digest_of
from hylo_gym.rollouts.report import merge
from hylo_gym.wrappers import TaskSampler
from tests.toys import COUNTER, Counter

ARM, POINT = "hylo/ArmReach-v0", "hylo/PointReach-v0"


def shard(part, id, policy="idle", **keywords):
    return hylo_gym.evaluate(id, policy, 2, shard=(part, 2), max_episode_steps=2, **keywords)


def pushing(force):
    return lambda observations, *_: np.full((len(observations), 1), force)


def counter_from(start):
    class Shifted(Counter):
        def reset(self, task):
            return super().reset(task.model_copy(update={"seed": start}))

    return Shifted


def network(seed):
    torch.manual_seed(seed)
    layer = torch.nn.Linear(1, 1)
    return lambda observations, *_: layer(torch.tensor(observations)).detach().numpy()


def robot(work_distance):
    return PANDA.model_copy(update={"work_distance": work_distance})


def reading_a_file(force):
    np.save("force.npy", force)
    return lambda observations, *_: np.full((len(observations), 1), np.load("force.npy"))


JOBS = {
    "file": lambda x: {"id": COUNTER, "policy": reading_a_file(x)},
    "robot": lambda x: {"id": ARM, "robot": robot(0.45 + x / 10)},
    "closure": lambda x: {"id": COUNTER, "policy": pushing(x)},
    "weights": lambda x: {"id": COUNTER, "policy": network(x)},
    "env's code": lambda x: {"id": counter_from(x)},
    "wrapper": lambda x: {"id": POINT, "wrappers": [partial(TaskSampler, observe_task=bool(x))]},
}


@pytest.mark.parametrize("what", JOBS)
def test_shards_merge_only_if_this_is_the_same(what):
    first, same, other = (shard(part, **JOBS[what](x)) for part, x in ((1, 0), (2, 0), (2, 1)))
    assert merge({"a": first, "b": same}).is_complete
    with pytest.raises(ConfigError, match="b is of another job"):
        merge({"a": first, "b": other})


def test_a_robots_file_counts_down_to_its_colours():
    file = Path(shutil.copy(PANDA.mjcf, "arm.xml"))
    keywords = {"id": ARM, "robot": dict(PANDA) | {"mjcf": "arm.xml"}}
    first = shard(1, **keywords)
    file.write_text(file.read_text().replace('rgba="0.', 'rgba="0.0'))
    with pytest.raises(ConfigError, match="differs in: keywords, env's keywords"):
        merge({"a": first, "b": shard(2, **keywords)})


def test_what_cant_be_identified_merges_only_under_a_name():
    lock = threading.Lock()

    def policy(observations, *_):
        with lock:
            return np.zeros((len(observations), 1))

    with pytest.raises(ConfigError, match="nothing identifies the policy"):
        merge({str(part): shard(part, COUNTER, policy) for part in (1, 2)})
    named = {str(part): shard(part, COUNTER, policy, job_name="tuned") for part in (1, 2)}
    assert merge(named).is_complete
    with pytest.raises(ConfigError, match="another job"):
        merge(named | {"2": shard(2, COUNTER, policy, job_name="other")})


SCRIPT = """
from hylo_gym.envs import TaskParams
from hylo_gym.policies.identity import digest_of
from hylo_envs.tasks.point.point_reach import PointReach
class Mine(PointReach):
    class Params(TaskParams):
        speed: float = 1
    def act(self, actions):
        import helper
        if self.name in {"a", "b", "c"}:
            super().act(helper.scale(actions))
print(digest_of(Mine))
"""


def test_a_digest_follows_the_users_modules_and_is_the_same_in_another_process():
    def digest(helper):
        Path("helper.py").write_text(helper + "\ndef scale(x): return GAIN * x")
        return subprocess.check_output([sys.executable, "-Bc", SCRIPT], text=True).strip()

    first, again, other = digest("GAIN = 1"), digest("GAIN = 1"), digest("GAIN = 2")
    assert first == again != other != "None"


def test_every_env_of_ours_can_be_identified():
    factories = [entry.load() for entry in hylo_gym.registry.entries.names.values()]
    assert all(digest_of(factory) for factory in factories)


def test_a_model_inside_a_callable_is_known_by_its_weights_however_often_it_has_run():
    def through(seed):
        model = PPO("MlpPolicy", POINT, seed=seed)
        return lambda observations, *_: model.predict(observations, deterministic=True)[0]

    policy = through(0)
    assert merge({str(part): shard(part, POINT, policy) for part in (1, 2)}).is_complete
    assert digest_of(policy) != digest_of(through(1))


def test_an_odd_object_never_raises():
    assert digest_of(torch.zeros(1, 3)[:, 0]) == digest_of(torch.zeros(1))
    assert digest_of(torch.nn.LazyLinear(1)) is digest_of(Path()) is None
