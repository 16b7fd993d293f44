"""What is written for the Hylo harness runs here. Its classes are stood in for by look-alikes."""

import contextlib
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import hylo_gym
from hylo_core import Action, ConfigError, TaskError, TaskInstance
from hylo_core.conformance import check
from hylo_gym.cli import main
from tests.rollouts import REACH, task_of

POINT = "hylo/PointReach-v0"


def towards_the_goal(state, starts, instructions):
    return (2 * (state["goal"] - state["pos"])).clip(-1, 1)


def by_inverse_kinematics(state, starts, instructions):
    target = state["target_pos"][:, 0] + 1j * state["target_pos"][:, 1]
    elbow = np.arccos(((np.abs(target) ** 2 - 0.3**2 - 0.25**2) / 0.15).clip(-1, 1))
    shoulder = np.angle(target / (0.3 + 0.25 * np.exp(1j * elbow)))
    error = np.angle(np.exp(1j * (np.c_[shoulder, elbow] - state["qpos"])))
    return (0.3 * error / 0.05).clip(-1, 1)


@pytest.mark.parametrize(
    ("id_", "policy"),
    [
        (POINT, towards_the_goal),
        ("hylo/PointReachPush-v0", towards_the_goal),
        (REACH, by_inverse_kinematics),
        ("hylo/PlanarReachFixed-v0", by_inverse_kinematics),
        (REACH, "expert"),
    ],
)
def test_its_scripted_policies_succeed(id_, policy):
    assert hylo_gym.evaluate(id_, policy, 200, preset="harness", obs_mode="dict").success_rate == 1


@pytest.mark.parametrize("name", ["mujoco.planar_reach", "testing.point_reach"])
def test_the_presets_conform_and_no_other_is_taken(name):
    assert main(["check", name, "--keywords", '{"preset": "harness"}']) == 0
    with pytest.raises(ConfigError, match="Did you mean 'harness'"):
        hylo_gym.make_native(name, preset="harnes")


def test_the_arms_commands_add_up_at_20_hz():
    with hylo_gym.make_native(REACH, preset="harness") as env:
        start = env.reset(task_of(REACH)).state["qpos"]
        for _ in range(4):
            result = env.step(Action(data=[1, -0.5]))
        assert env.privileged_state()["ctrl"] == pytest.approx(start + np.array([0.2, -0.1]))
        assert env.spec().action.semantics.dim_labels == ("j1", "j2")
    assert (result.observation.time, result.reward) == (0.2, -result.info["distance"])


@pytest.mark.parametrize(("keywords", "call"), [({}, 15), ({"preset": "harness"}, 16)])
def test_the_point_is_pushed_on_its_call_and_tells_its_distance_outside_the_observation(
    keywords, call
):
    with hylo_gym.make_native(POINT, **keywords) as env:
        first = env.reset(TaskInstance(spec=hylo_gym.tasks(POINT)[2], seed=1))
        results = [env.step(Action(data=[0, 0])) for _ in range(16)]
        hidden = env.privileged_state()
    assert [each.observation.state["vel"].any() for each in results].index(True) + 1 == call
    distance = np.linalg.norm(hidden["goal"] - hidden["pos"])
    assert [results[-1].info["distance"], *hidden["distance"]] == pytest.approx([distance] * 2)
    assert not first.extra


def alien(contract):
    """Return the same fields in classes of the same names, which know nothing of ours."""
    if not hasattr(contract, "model_dump"):
        return contract
    kind = type(type(contract).__name__, (SimpleNamespace,), {})
    return kind(**{name: alien(value) for name, value in contract}, workspace=None)


class AlienPoint:
    tasks = tuple(map(alien, hylo_gym.tasks(POINT)[:1]))

    def __init__(self):
        self.inner = hylo_gym.make_native(POINT)
        self.close = self.inner.close

    def spec(self):
        plain = {"snapshot": False, "render": False, "privileged_state": False}
        return alien(self.inner.spec().with_capabilities(**plain))

    def reset(self, task):
        return alien(self.inner.reset(alien(task)))

    def step(self, action):
        return alien(self.inner.step(alien(action)))


def test_an_environment_of_other_contract_classes_is_batched_evaluated_and_checked():
    assert hylo_gym.evaluate(AlienPoint, towards_the_goal, 3, obs_mode="dict").success_rate == 1
    assert check(AlienPoint).ok
    with contextlib.closing(hylo_gym.make_native(AlienPoint, 2)) as batch:
        assert batch.spec().capabilities.batch_size == 2


class AlienWithoutTasks(AlienPoint):
    tasks = ()


def test_an_environment_that_lists_no_tasks_takes_the_callers():
    given = {"tasks": AlienPoint.tasks, "obs_mode": "dict"}
    assert hylo_gym.evaluate(AlienWithoutTasks, towards_the_goal, 2, **given).success_rate == 1
    assert check(AlienWithoutTasks, AlienPoint.tasks).ok


def test_under_the_preset_a_push_may_come_on_the_first_call():
    params = {"push": {"step": 0, "velocity": [0.5, 0]}}
    with gym.make(POINT, preset="harness", params=params, obs_mode="dict") as env:
        env.reset(seed=0)
        assert env.step(np.zeros(2))[0]["vel"].tolist() == [0.5, 0]
    with pytest.raises(TaskError, match=r"push\.step"):
        gym.make(POINT, params=params)
