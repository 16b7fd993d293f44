"""The episode rules, over a lifted Environment that has none of its own."""

import numpy as np
import pytest

import hylo_core as hylo
from hylo_core.batch.seeds import derive
from tests.rollouts import assert_same, play
from tests.toys import Counter

TASK = hylo.TaskInstance(spec=Counter.tasks[0], seed=0)


def started(size, **keywords):
    batch = hylo.lift([Counter(**keywords) for _ in range(size)])
    batch.reset_batch([TASK] * size)
    return batch


def totals(result):
    return result.observation.state["robot.total"][:, 0].tolist()


def test_the_liftings_implement_the_protocols():
    assert isinstance(started(2), hylo.BatchedEnvironment)
    assert isinstance(hylo.SingleEnvironment(started(1)), hylo.Environment)
    assert started(2).spec().capabilities.batch_size == 2


def test_a_native_env_truncates_at_max_steps_and_then_raises():
    env = hylo.SingleEnvironment(started(1))
    results = play(env, np.zeros((50, 1)))
    assert len(results) == 10
    assert [results[-1][key] for key in ("terminated", "truncated", "success")] == [0, 1, 0]
    with pytest.raises(hylo.EpisodeError, match="reset"):
        env.step(hylo.Action(data=[0.0]))


def test_stepping_before_a_reset_or_after_close_raises():
    batch = hylo.lift([Counter(), Counter()])
    batch.reset_batch([TASK], [0])
    with pytest.raises(hylo.EpisodeError, match="Slot 1"):
        batch.step_batch(np.zeros((2, 1)))
    batch.close()
    batch.close()
    assert all(env.closed for env in batch.simulator.envs)
    with pytest.raises(hylo.EpisodeError, match="closed"):
        batch.step_batch(np.zeros((2, 1)))


def test_finished_and_unnamed_slots_hold_still():
    batch = started(3)
    for _ in range(5):
        result = batch.step_batch([[1.0], [0.5], [1.0]], [0, 1])
    assert totals(result) == [3.0, 2.5, 0.0]
    assert result.reward.tolist() == [0.0, 0.5, 0.0]
    assert result.terminated.tolist() == result.success.tolist() == [True, False, False]


def test_a_reset_returns_rows_in_the_order_of_env_ids():
    batch = started(3)
    tasks = [hylo.TaskInstance(spec=TASK.spec, seed=seed) for seed in (20, 10)]
    assert batch.reset_batch(tasks, [2, 0]).extra["seed"].tolist() == [20, 10]
    assert totals(batch.step_batch(np.zeros((3, 1)))) == [0.1, 0.0, 0.2]
    assert [task.seed for task in batch.tasks] == [10, 0, 20]


@pytest.mark.parametrize("env_ids", [[0, 0], [-1, 0], [0, 2], [0.0, 1.0], [True, False], 1])
def test_bad_env_ids_are_refused(env_ids):
    with pytest.raises(hylo.ConfigError, match="env_ids"):
        started(2).reset_batch([TASK] * 2, env_ids)


def test_actions_are_clipped():
    assert totals(started(2).step_batch([[7.0], [-1e300]])) == [1.0, -1.0]


def test_success_may_need_holding_and_need_not_end_the_episode():
    batch = started(1)
    batch.ending = hylo.EndingRule(terminate_on_success=False, hold_steps=2)
    results = [batch.step_batch([[push]]) for push in (1, 1, 1, -1, 1, 0, -1)]
    assert [result.success[0] for result in results] == [0, 0, 0, 0, 0, 1, 0]
    assert not any(result.terminated[0] for result in results)


def test_an_ending_rule_that_the_env_overrules_is_refused():
    class EndsItself(Counter):
        def step(self, action):
            return super().step(action).model_copy(update={"terminated": True, "success": True})

    batch = hylo.lift([EndsItself()])
    batch.ending = hylo.EndingRule(hold_steps=2)
    batch.reset_batch([TASK])
    with pytest.raises(hylo.CapabilityError, match="by itself"):
        batch.step_batch([[0.0]])


def test_none_survives_both_liftings():
    result = hylo.SingleEnvironment(started(1, silent=True)).step(hylo.Action(data=[0.0]))
    assert (result.reward, result.success) == (None, None)


def test_a_nan_from_any_simulator_is_a_sim_error():
    batch = started(2)
    batch.step_batch([[1.0], [1.0]])
    batch.simulator.envs[1].total[:] = np.nan
    result = batch.step_batch([[1.0], [1.0]])
    assert totals(result) == [2.0, 1.0]
    assert result.truncated.tolist() == [False, True]
    assert [bool(error) for error in result.info["sim_error"]] == [False, True]


def test_a_step_that_raises_half_way_leaves_slots_that_need_a_reset():
    batch = started(2)
    batch.simulator.envs[1].total = None
    with pytest.raises(TypeError):
        batch.step_batch(np.ones((2, 1)))
    with pytest.raises(hylo.EpisodeError, match="Reset"):
        batch.step_batch(np.ones((2, 1)))


def test_a_users_own_batch_gets_the_same_rules():
    class Batch:
        def __init__(self, batch_size):
            inner = hylo.lift([Counter() for _ in range(batch_size)])
            for name in ("spec", "reset_batch", "step_batch", "close"):
                setattr(self, name, getattr(inner, name))

    theirs, ours = hylo.make_batch(Batch, 2), started(2)
    theirs.reset_batch([TASK] * 2)
    for _ in range(12):
        assert_same(theirs.step_batch([[2.0], [0.1]]), ours.step_batch([[2.0], [0.1]]))


def test_an_undeclared_capability_is_refused():
    with pytest.raises(hylo.CapabilityError, match="privileged_state"):
        started(1).privileged_state()


def test_the_hash_is_splitmix64():
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    counters = np.arange(1, 4, dtype=np.uint64)
    assert derive(np.array([1234567], np.uint64), counters).tolist() == published
