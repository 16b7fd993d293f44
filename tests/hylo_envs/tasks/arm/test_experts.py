"""Experts solve every task, and neither idling nor luck does."""

import numpy as np
import pytest

import hylo_gym
from hylo_core.batch.factories import load
from hylo_gym.registry.entries import resolve
from tests.hylo_envs.tasks.arm.arms import CONTROLS, IDS, OBJECT_IDS, PICK, VARIED, control_id
from tests.rollouts import held_out, task_of

SIZES = [10, pytest.param(500, marks=pytest.mark.slow)]


def expert_rate(id_, episodes, **keywords):
    results = held_out(id_, hylo_gym.expert(id_, **keywords), episodes, **keywords)
    assert not results.sim_error.any()
    return results.success.mean()


def with_half_the_step(id_):
    class Finer(load(resolve(id_).factory)):
        def build_model(self):
            model = super().build_model()
            model.opt.timestep /= 2
            return model

    return Finer


@pytest.mark.parametrize("episodes", SIZES)
@pytest.mark.parametrize("id_", IDS)
def test_the_expert_solves_it_whatever_the_physics_step(id_, episodes):
    rate = expert_rate(id_, episodes)
    assert rate >= 0.98
    assert expert_rate(with_half_the_step(id_), episodes) == pytest.approx(rate, abs=0.02)


@pytest.mark.parametrize("episodes", SIZES)
@pytest.mark.parametrize("id_", IDS)
def test_idling_never_solves_it_and_luck_hardly_ever(id_, episodes):
    random = np.random.default_rng(0)

    def idle(observations, *_):
        return np.zeros((len(observations), 4))

    def flail(observations, *_):
        return random.uniform(-1, 1, (len(observations), 4))

    assert not held_out(id_, idle, episodes).success.any()
    assert held_out(id_, flail, episodes).success.mean() < 0.02


@pytest.mark.parametrize("control", CONTROLS, ids=control_id)
@pytest.mark.parametrize(
    "id_", [id_ if id_ == PICK else pytest.param(id_, marks=pytest.mark.slow) for id_ in IDS]
)
def test_the_expert_works_in_every_control_mode(id_, control):
    assert expert_rate(id_, 6, **control) == 1


@pytest.mark.parametrize("id_", OBJECT_IDS)
def test_the_expert_copes_with_moderate_randomisation(id_):
    task = task_of(id_, params=VARIED | {"action_delay": [0, 1]}).spec
    assert expert_rate(id_, 30, task=task) >= 0.9
