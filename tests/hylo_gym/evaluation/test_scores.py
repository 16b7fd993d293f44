"""Rates, intervals and the episodes that they rest on."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import VecNormalize

import hylo_gym
from hylo_core import ConfigError, SnapshotInit
from hylo_core.protocol.batches import LOST
from hylo_core.protocol.errors import RecoveryWarning
from hylo_gym.cli import main
from hylo_gym.policies.runs import read_record
from hylo_gym.wrappers import TaskSampler
from tests.rollouts import REACH, task_of
from tests.toys import COUNTER, Counter, Rocket

POINT = "hylo/PointReach-v0"


class Drifter(Rocket):
    has_success = False


def push(observations, *_):
    return np.ones((len(observations), 1))


def test_a_task_without_a_success_rule_has_no_rate(capsys):
    report = hylo_gym.evaluate(COUNTER, push, 4, silent=True)
    assert (report.success_rate, report.interval, report.counted) == (None, None, 0)
    assert {each.outcome for each in report.episodes} == {"unjudged"}
    diverging = hylo_gym.evaluate(Drifter, lambda seen, *_: np.ones((len(seen), 2)), 4)
    assert (diverging.success_rate, diverging.sim_errors) == (None, 4)
    assert main(["eval", COUNTER, "--policy", "idle", "--keywords", '{"silent": true}']) == 0
    assert "0.0%" not in capsys.readouterr().out


def test_returns_have_students_interval():
    report = hylo_gym.evaluate(REACH, "random", 12, max_episode_steps=10)
    returns = [each.total_reward for each in report.episodes]
    assert report.return_interval == pytest.approx(
        stats.ttest_1samp(returns, 0).confidence_interval()
    )


def test_identical_episodes_from_a_snapshot_are_one_trial():
    with hylo_gym.make_native(POINT) as env:
        env.reset(task := task_of(POINT))
        Path("start").write_bytes(env.snapshot())
    tasks = [task.spec.model_copy(update={"init": SnapshotInit(uri="start")})]
    report = hylo_gym.evaluate(POINT, "expert", 50, tasks=tasks)
    assert (report.successes, report.trials, report.return_interval) == (50, 1, None)
    assert report.interval == pytest.approx(stats.binomtest(1, 1).proportion_ci(method="wilson"))
    rng = np.random.default_rng(0)
    noisy = hylo_gym.evaluate(POINT, lambda x, *_: rng.normal(size=(len(x), 2)), 50, tasks=tasks)
    assert noisy.trials == 50


def losing(times):
    """Return an env whose machinery loses the episode with seed 1 (mod 100) so many times."""
    left = [times]

    class Losing(Counter):
        def step(self, action):
            is_lost = self.total[0] == 0.01 and left[0] > 0
            left[0] -= is_lost
            result = super().step(action)
            return result.model_copy(update={"info": {"sim_error": LOST * bool(is_lost)}})

    return Losing


def test_an_episode_that_the_machinery_lost_is_played_again():
    report = hylo_gym.evaluate(losing(2), push, 4, num_envs=1)
    assert (report.success_rate, report.sim_errors, report.is_complete) == (1, 0, True)


def test_an_episode_that_is_always_lost_leaves_the_report_incomplete():
    with pytest.warns(RecoveryWarning, match="1 episodes of toy/count stay unfinished"):
        report = hylo_gym.evaluate(losing(99), push, 4, num_envs=1)
    assert (report.success_rate, report.unfinished, report.is_complete) == (None, 1, False)


def test_a_task_sampler_chooses_the_tasks_and_shows_which_is_running():
    names, seen = ["testing/reach_push", "testing/reach_fixed"], set()

    def policy(observations, *_):
        seen.update(map(tuple, observations[:, -2:].tolist()))
        return np.zeros((len(observations), 2))

    sampler = partial(TaskSampler, tasks=names, observe_task=True)
    report = hylo_gym.evaluate(POINT, policy, 2, wrappers=[sampler], max_episode_steps=3)
    assert (list(report.tasks), seen) == (names, {(1, 0), (0, 1)})
    with pytest.raises(ConfigError, match="TaskSampler lacks"):
        hylo_gym.evaluate(POINT, policy, 2, wrappers=[sampler], tasks="all")


@pytest.mark.parametrize("algorithm", [partial(PPO, n_steps=16), SAC], ids=["PPO", "SAC"])
def test_a_model_that_lacks_its_statistics_is_refused(algorithm):
    plain = hylo_gym.sb3.make_vec_env(REACH, 4)
    algorithm("MlpPolicy", plain).learn(64).save("plain.zip")
    hylo_gym.evaluate(REACH, "plain.zip", 1)
    algorithm("MlpPolicy", venv := VecNormalize(plain)).learn(64).save("best_model.zip")
    with pytest.raises(ConfigError, match="under a VecNormalize"):
        hylo_gym.evaluate(REACH, getattr(algorithm, "func", algorithm).load("best_model.zip"), 2)
    with pytest.raises(ConfigError, match="under a VecNormalize"):
        hylo_gym.evaluate(REACH, "best_model.zip", 1)
    venv.save("vecnormalize.pkl")
    hylo_gym.evaluate(REACH, "best_model.zip", 1)


def test_a_replay_of_five_episodes_has_the_first_five():
    report = hylo_gym.record(REACH, "expert", 40, out="r")
    assert min(each.length for each in report.episodes[5:]) < report.episodes[0].length
    assert [each.task.episode_index for each in hylo_gym.Replay("r", episodes=5)] == [*range(5)]


def test_an_untrained_policys_curve_is_its_held_out_rate_from_the_first_point():
    shown, settings = [], {"steps": 100_000, "learning_rate": 1e-12, "epochs": 1}
    run = hylo_gym.sb3.train(REACH, settings=settings, progress=lambda *all: shown.append(all[2]))
    record = read_record(run)
    assert record.curve
    assert max(rate for _, rate in record.curve) < 0.25
    assert np.nanmax(shown) < 0.25
    assert abs(record.curve[0][1] - record.heldout.success_rate) < 0.1


def test_train_reports_a_return_and_divergences_where_there_is_no_success_rule(capfd):
    settings = "steps=512", "slots=8", "batch_size=64", "held_out_episodes=8"
    assert main(["train", f"{__name__}:Drifter", "--out", "run", "--set", *settings]) == 0
    record, (out, err) = read_record(Path("run")), capfd.readouterr()
    assert (record.curve, record.heldout.success_rate) == ([], None)
    assert f"{record.sim_errors} episodes of training diverged, most often because the " in out
    assert "Held-out return" in out
    assert "WARNING" not in out + err
