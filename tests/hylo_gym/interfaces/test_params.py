"""Params as keywords, as ranges, and changed while an env runs."""

import copy
import json
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.callbacks import BaseCallback

import hylo_gym
from hylo_core import ConfigError, TaskError
from hylo_envs.engine.randomness import Random
from hylo_gym.cli import main
from hylo_gym.envs import Key, Range, TaskParams
from hylo_gym.registry.entries import gym_spec
from hylo_gym.sb3 import make_vec_env, resume, train
from hylo_gym.wrappers import History, TaskSampler
from tests.hylo_envs.tasks.arm.arms import PICK
from tests.hylo_gym.learning.test_training import SMALL, record_of
from tests.rollouts import REACH, task_of
from tests.toys import Rocket

POINT = "hylo/PointReach-v0"


class Shown(Rocket):
    """It observes its params."""

    state = {"params": Key(3)}
    has_success = False

    class Params(TaskParams):
        length: float = 1.0
        count: int = 1
        wind: Range = 0.0

    def setup(self):
        super().setup()
        self.drawn = self.array("drawn", 3)

    def start(self, slots, params, random):
        self.drawn[slots, :2] = params.length, params.count
        self.drawn[slots, 2] = random.uniform(*params.wind)

    def observe(self):
        return {"params": self.drawn}

    def evaluate(self, state):
        return hylo_gym.envs.Outcome(self.no_slot)


SHOWN = f"{__name__}:Shown"


def test_any_param_can_be_a_range_that_each_episode_draws_from_with_its_own_seed():
    params = {"length": [2, 3], "count": [4, 6], "wind": [-2, -1]}
    drawn = gym.make_vec(gym_spec(Shown), 300, params=params).reset(seed=0)[0]
    assert drawn.min(axis=0) == pytest.approx([2, 4, -2], abs=0.02)
    assert drawn.max(axis=0) == pytest.approx([3, 6, -1], abs=0.02)
    assert set(drawn[:, 1]) == {4, 5, 6}
    assert np.abs(np.corrcoef(drawn.T) - np.eye(3)).max() < 0.2
    assert np.array_equal(gym.make(gym_spec(Shown), params=params).reset(seed=7)[0], drawn[7])


@pytest.mark.parametrize(
    "params", [{"length": [3, 2]}, {"count": [1, 2.5]}, {"wind": [1, 0]}, {"length": [1, 2, 3]}]
)
def test_a_range_that_makes_no_sense_is_refused(params):
    with pytest.raises(TaskError, match=next(iter(params))):
        gym.make(gym_spec(Shown), params=params)


def test_the_keywords_reach_every_task_and_the_report(capsys):
    options = ["--params", "mass=.5,2", "size=1.1", "--reward-weights", "reach=0", "--json"]
    assert main(["eval", PICK, "--policy", "idle", "--episodes", "1", *options]) == 0
    report = json.loads(capsys.readouterr().out)
    changed = {"mass": [0.5, 2], "size": 1.1, "reward_weights": {"reach": 0}}
    assert (report["plan"]["tasks"][0]["params"], report["mean_return"]) == (changed, 0)
    envs = TaskSampler(gym.make_vec(REACH, 2, reward_weights={"time": -3, "distance": 0}))
    assert envs.reset(seed=0)[1]["task_index"].tolist() == [0, 1]
    assert envs.step(np.zeros((2, 2)))[1].tolist() == [-3, -3]


@pytest.mark.parametrize("place", [{}, {"workers": 1}])
def test_set_params_changes_the_episodes_that_start_from_then_on(place):
    envs = gym.make_vec(gym_spec(SHOWN), 2, params={"count": 2}, **place)
    envs.reset(seed=0)
    envs.set_params(length=5)
    seen = envs.reset(options={"reset_mask": np.array([False, True])})[0]
    assert seen[:, :2].tolist() == [[1, 2], [5, 2]]
    assert [task.spec.params for task in envs.tasks] == [{"count": 2}, {"count": 2, "length": 5}]
    with pytest.raises(TaskError, match="Did you mean 'length'"):
        envs.set_params(lenght=1)
    assert copy.deepcopy(envs).params == envs.params == {"count": 2, "length": 5}
    envs.close()


def test_the_params_of_a_running_task_refuse_a_write():
    spec = hylo_gym.tasks(PICK)[0]
    spec.params["mass"] = [1, 2]  # it isn't in use yet
    envs = gym.make_vec(PICK, 1, task=spec)
    envs.reset(seed=0)
    for params in (spec.params, envs.tasks[0].spec.params, envs.params):
        with pytest.raises(TaskError, match="set_params"):
            params["mass"] = 5
        with pytest.raises(TaskError, match="set_params"):
            params["mass"][1] = 5
    spec.model_copy(deep=True).params["mass"][1] = 5


def test_a_write_into_a_samplers_weights_takes_effect():
    sampler = TaskSampler(gym.make_vec(REACH, 16), weights=[1, 0])
    sampler.weights[:] = 0, 1
    assert set(sampler.reset(seed=0)[1]["task_index"]) == {1}
    sampler.weights[1] = -1
    with pytest.raises(ConfigError, match="none negative"):
        sampler.reset()


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
def test_set_attr_takes_effect_or_raises(mode):
    venv = make_vec_env(POINT, 2, seed=0, vectorization_mode=mode)
    venv.set_attr("max_episode_steps", 5)
    venv.env_method("set_params", goal=[0.9, 0.9])
    assert venv.reset()[:, 4:6] == pytest.approx(np.full((2, 2), 0.9))
    assert [venv.step(np.zeros((2, 2)))[2].all() for _ in range(5)] == [False] * 4 + [True]
    with pytest.raises(AttributeError, match="max_steps"):
        venv.set_attr("max_steps", 5)


def test_integers_and_choices_have_the_right_distributions():
    random = Random(np.arange(20_000, dtype=np.uint64))
    assert np.bincount(random.integers(3)) / 20_000 == pytest.approx([1 / 3] * 3, abs=0.02)
    assert set(random.integers(-1, 1, size=2).ravel()) == {-1, 0}
    rows = random.choice([[0, 1], [2, 3], [4, 5]], p=[1, 0, 3])
    assert rows.mean(axis=0) == pytest.approx([3, 4], abs=0.05)
    assert not (rows == 2).any()


class Notes(BaseCallback):
    """It writes down the length that each run of it saw in the newest observations."""

    def _on_step(self):
        with Path("notes").open("a") as file:
            print(self.num_timesteps, self.locals["new_obs"][0, -3], file=file)
        return True


def test_a_run_remembers_its_schedule_wrappers_and_callbacks():
    schedule = '{"0": {"length": 2}, "6.4e1": {"length": 3}}'
    more = ["--schedule", schedule, "--history", "2", "--callbacks", f"{__name__}:Notes"]
    settings = [f"{name}={value}" for name, value in SMALL.items()]
    assert main(["train", SHOWN, "--out", "run", "--steps", "128", *more, "--set", *settings]) == 0
    resume("run", 256)
    steps, lengths = np.loadtxt("notes").T
    assert (set(lengths[steps <= 64]), set(lengths[steps > 104]), steps[-1]) == ({2}, {3}, 256)
    history = {"name": "hylo_gym.wrappers:History", "keywords": {"steps": 2}}
    assert record_of("run")["wrappers"] == [history]
    assert hylo_gym.evaluate(SHOWN, "run", 1).plan.wrappers == ("History",)


def test_a_callback_object_must_be_given_again():
    train(SHOWN, out="run", settings=SMALL | {"steps": 128}, callbacks=[Notes()])
    with pytest.raises(ConfigError, match=r"callback objects \['Notes'\]"):
        resume("run", 256)
    resume("run", 256, callbacks=[Notes()])
    assert np.loadtxt("notes")[-1, 0] == 256


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"schedule": {10: {"lenght": 1}}}, "Did you mean 'length'"),
        ({"schedule": {"length": 1}}, "maps steps to params"),
        ({"schedule": {10**9: {"length": 1}}}, "the run ends at"),
        ({"wrappers": [lambda env: env]}, "can't remember"),
        ({"wrappers": [partial(History, steps=task_of)]}, "can't remember"),
    ],
)
def test_a_mistake_is_refused_before_the_training(arguments, message):
    with pytest.raises((ConfigError, TaskError), match=message):
        train(SHOWN, out="run", settings=SMALL, **arguments)
    assert not Path("run").exists()
