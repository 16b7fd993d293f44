import copy

import numpy as np
import pytest

import hylo_core as hylo
import hylo_gym
from tests.rollouts import REACH, assert_same, play, task_of
from tests.toys import Rocket

BEND = [0.0, 1.0]


def bent(state):
    return state["joint_pos"][:, 1] > 1.5


def commanded(state):
    folded = state["joint_target"][:, 1] > 2.2  # a privileged key
    state["joint_pos"][:] = 0  # the arrays are copies
    return folded


def high(state):
    return state["pos"][:, 0] > 0.9


def scalar(state):
    return False


def numbers(state):
    return state["joint_pos"][:, 0]


def judged_by(name, seed=7, env=REACH, **changes):
    ref = name and f"{__name__}:{name}"
    return task_of(env, seed, success=hylo.Predicate(kind="callable", ref=ref), **changes)


def test_a_predicate_decides_the_ending_and_the_success_term():
    env = hylo_gym.make_native(REACH)
    env.reset(judged_by("bent", params={"reward_weights": {"distance": 0, "time": 0}}))
    *early, last = play(env, [BEND] * 100)
    assert (last["success"], last["terminated"], last["reward"]) == (True, True, 1.0)
    assert {result["reward"] for result in early} == {0.0}
    elbows = [result["observation"]["state"]["joint_pos"][1] for result in (early[-1], last)]
    assert elbows[0] <= 1.5 < elbows[1]


def test_no_episode_starts_solved_by_its_predicate():
    batch = hylo_gym.make_native(REACH, 200)
    start = batch.reset_batch([judged_by("bent", seed) for seed in range(200)])
    assert 1.4 < start.state["joint_pos"][:, 1].max() <= 1.5  # a third of the draws are above


def test_slots_mix_predicates_and_forget_them_at_the_next_reset():
    tasks = [judged_by("bent"), task_of(REACH), judged_by("commanded"), judged_by("bent", 1)]
    batch, env = hylo_gym.make_native(REACH, 4), hylo_gym.make_native(REACH)
    for order in (tasks, tasks[::-1]):
        batch.reset_batch(order)
        copied = copy.deepcopy(batch)
        for _ in range(100):
            rows = batch.step_batch(np.tile(BEND, (4, 1)))
            assert_same(copied.step_batch(np.tile(BEND, (4, 1))), rows)
        assert rows.success.tolist() == [task is not tasks[1] for task in order]
        for slot, task in enumerate(order):
            env.reset(task)
            alone = play(env, [BEND] * 100)[-1]["observation"]["state"]["joint_pos"]
            assert_same(alone, rows.observation.state["joint_pos"][slot])


def test_a_predicate_gives_success_to_a_task_that_has_none():
    class Aimless(Rocket):
        has_success = False

    batch = hylo_gym.make_native(Aimless, 2)
    batch.reset_batch([task_of(Aimless), judged_by("high", env=Aimless)])
    assert batch.step_batch(np.zeros((2, 2))).has_success.tolist() == [False, True]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (None, "needs ref="),
        ("bnet", "Did you mean 'bent'"),
        ("BEND", "must name a function"),
        ("scalar", r"shape \(1,\), not bool of shape \(\)"),
        ("numbers", "not float64"),
        ("high", "raised KeyError.*joint_pos"),
    ],
)
def test_a_bad_predicate_is_named_and_spares_the_other_slots(name, message):
    batch = hylo_gym.make_native(REACH, 2)
    batch.reset_batch([task_of(REACH)] * 2)
    with pytest.raises(hylo.TaskError, match=message):
        batch.reset_batch([judged_by(name)], [1])
    batch.step_batch(np.zeros((2, 2)), [0])
