import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import RecurrentPPO
from scipy.stats import binomtest
from stable_baselines3.common.vec_env import VecNormalize

import hylo_gym
from hylo_core import ConfigError, EnvDetails
from hylo_gym.cli import main
from hylo_gym.rollouts.report import Report
from tests.rollouts import REACH, task_of
from tests.toys import COUNTER, ROCKET, Counter


@pytest.mark.parametrize("slots", [1, 3, 16])
def test_each_episode_counts_once_whichever_finishes_first(slots):
    episodes = hylo_gym.evaluate(COUNTER, solves_odd, 10, num_envs=slots).episodes
    assert [each[2:] for each in episodes] == [("failure", 0, 10), ("success", 3, 3)] * 5


def solves_odd(observations, *_):
    return np.round(observations * 100) % 2


def text_of(report):
    return report.model_dump_json(exclude={"seconds"})


@pytest.mark.parametrize("policy", ["expert", "random"])
def test_the_report_is_the_same_at_any_batch_size_and_over_workers(policy):
    places = {"num_envs": 1}, {"num_envs": 7}, {"num_envs": 256}, {"num_envs": 7, "workers": 2}
    keywords = {"episodes": 260, "max_episode_steps": 20}
    assert (
        len({text_of(hylo_gym.evaluate(REACH, policy, **keywords, **each)) for each in places}) == 1
    )


def test_a_policy_that_finishes_half_at_once_scores_half():
    report = hylo_gym.evaluate(COUNTER, solves_odd, 10, num_envs=3)
    assert (report.success_rate, report.mean_return, report.mean_length) == (0.5, 1.5, 6.5)
    assert report.interval == pytest.approx(binomtest(5, 10).proportion_ci(method="wilson"))
    assert report.tasks["toy/count"].successes == 5


def test_a_divergence_is_a_failure_and_is_counted_without_a_flood(capfd):
    def policy(observations, starts, _):
        return np.c_[np.ones(len(starts)), starts & (observations[:, 0] < -0.5)]

    report = hylo_gym.evaluate(ROCKET, policy, 40)
    assert report.sim_errors > 0
    assert (report.success_rate, report.counted) == (1 - report.sim_errors / 40, 40)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("mode", ["joint_pos", "eef_abs_pose", "eef_delta_pose"])
def test_idle_holds_an_arm_still_in_any_mode(mode):
    report = hylo_gym.evaluate("hylo/ArmReach-v0", "idle", 4, control_mode=mode)
    assert (report.success_rate, report.mean_return) == (0, pytest.approx(0, abs=0.02))


def test_each_task_has_its_own_horizon_unless_one_is_given():
    ids = ["testing/reach_fixed", "testing/revisit_landmark"]
    for keywords, expected in (({}, [120, 300]), ({"max_episode_steps": 130}, [130, 130])):
        report = hylo_gym.evaluate("hylo/PointReachFixed-v0", "idle", 2, tasks=ids, **keywords)
        assert [score.mean_length for score in report.tasks.values()] == expected


def test_chunks_are_cut_to_replan():
    def plans(observations, *_):
        return np.tile([[1.0], [0.5], [0.0]], (len(observations), 1, 1))

    lengths = [hylo_gym.evaluate(COUNTER, plans, 3, replan=k).mean_length for k in (1, 2, 3)]
    assert lengths == [3, 4, 5]
    with pytest.raises(ConfigError, match=r"chunks of 3 actions\. Say with replan"):
        hylo_gym.evaluate(COUNTER, plans)

    class WithItsOwnReplan(Counter):
        def details(self):
            return EnvDetails(replan=2)

    assert hylo_gym.evaluate(WithItsOwnReplan, plans, 3).mean_length == 4
    with pytest.raises(ConfigError, match="chunks have 3"):
        hylo_gym.evaluate(COUNTER, plans, replan=4)


def test_an_interrupted_evaluation_resumes_and_a_finished_one_is_kept():
    def interrupt(done, total):
        if done >= 4:
            raise KeyboardInterrupt

    counts, keywords = [], {"num_envs": 2, "out": "report.json"}
    with pytest.raises(KeyboardInterrupt):
        hylo_gym.evaluate(COUNTER, solves_odd, 10, progress=interrupt, **keywords)
    part = Report.load("report.json")  # it has the short episodes, which are the successes
    assert (part.is_complete, part.success_rate, part.mean_return) == (False, None, None)
    assert part.unfinished == 10 - len(part.episodes)
    with pytest.raises(ConfigError, match="differs in: policy"):
        hylo_gym.evaluate(COUNTER, "idle", 10, **keywords)
    hylo_gym.evaluate(
        COUNTER, solves_odd, 10, progress=lambda done, _: counts.append(done), **keywords
    )
    assert counts[0] > 4
    assert text_of(Report.load("report.json")) == text_of(
        hylo_gym.evaluate(COUNTER, solves_odd, 10)
    )
    finished = Path("report.json").read_bytes()
    assert hylo_gym.evaluate(COUNTER, solves_odd, 10, **keywords) == Report.load("report.json")
    assert Path("report.json").read_bytes() == finished


def test_a_second_job_on_one_file_is_refused():
    def other_job(done, total):
        with pytest.raises(ConfigError, match="Another job"):
            hylo_gym.evaluate(COUNTER, solves_odd, 8, shard=(2, 2), out="report.json")

    hylo_gym.evaluate(COUNTER, solves_odd, 8, shard=(1, 2), out="report.json", progress=other_job)
    assert [each.number for each in Report.load("report.json").episodes] == [0, 1, 2, 3]


def test_parts_with_other_wrappers_do_not_merge():
    for part, wrappers in ((1, []), (2, [gym.wrappers.vector.ClipAction])):
        hylo_gym.evaluate(COUNTER, "idle", 2, shard=(part, 2), out=str(part), wrappers=wrappers)
    assert main(["merge", "1", "2"]) == 1


def test_shards_merge_into_the_whole(capsys):
    command = [
        "eval",
        "hylo/PointReach-v0",
        "--policy",
        "expert",
        "--episodes",
        "7",
        "--tasks",
        "all",
    ]
    for part in "123":
        assert main([*command, "--shard", f"{part}/3", "--out", part]) == 0
    assert "This is a part: 12 of 35" in capsys.readouterr().out
    assert [main(["merge", *parts]) for parts in ("12", "123")] == [1, 0]
    assert "overall" in capsys.readouterr().out
    main(["merge", "3", "1", "2", "--out", "whole"])
    assert main(["merge", "whole", "1"]) == 1
    assert "repeats episodes" in capsys.readouterr().err
    main([*command, "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert printed | {"seconds": 0} == json.loads(Path("whole").read_text()) | {"seconds": 0}


def test_a_long_report_is_saved_whole():
    report = hylo_gym.evaluate("hylo/PointReach-v0", "expert", 2001, out="report.json")
    assert Path("report.json").read_text() == report.model_dump_json() + "\n"
    assert Report.load("report.json").episodes == report.episodes


def test_a_report_of_format_1_opens():
    path = Path(__file__).with_name("stored") / "report-format1.json"
    report = Report.load(path)
    assert report.model_dump(mode="json", exclude_unset=True) == json.loads(path.read_text())
    rebuilt = Report.build(report.plan, report.episodes.rows, 0)
    assert (rebuilt.interval, rebuilt.mean_return) == (report.interval, report.mean_return)
    assert (report.successes, report.counted) == (2, 2)


def test_a_saved_recurrent_model_with_its_normalisation_acts_as_under_sb3():
    venv = VecNormalize(hylo_gym.sb3.make_vec_env(REACH, 2, seed=0, max_episode_steps=8))
    keywords = {"n_steps": 8, "batch_size": 16, "policy_kwargs": {"lstm_hidden_size": 8}}
    model = RecurrentPPO("MlpLstmPolicy", venv, seed=0, **keywords).learn(16)
    Path("plain").mkdir()
    model.policy.action_net.weight.data *= 100  # so that what it sees matters
    model.save("plain/model")
    venv.save("plain/vecnormalize.pkl")
    model.save("rl_16_steps")  # as CheckpointCallback names them
    venv.save("rl_vecnormalize_16_steps.pkl")
    Path("rl_vecnormalize_8_steps.pkl").touch()
    expected = []
    with gym.make(REACH, max_episode_steps=8) as env:
        for seed in range(3):
            task = task_of(REACH, 20_000 + seed, "heldout")
            seen, state, total = env.reset(options={"task": task})[0], None, 0
            for _ in range(8):
                action, state = model.predict(venv.normalize_obs(seen), state, deterministic=True)
                seen, reward, *_ = env.step(action)
                total += reward
            expected.append(total)
    for policy in (model, "plain/model.zip", "rl_16_steps.zip"):
        report = hylo_gym.evaluate(REACH, policy, 3, num_envs=2, max_episode_steps=8)
        assert [each.total_reward for each in report.episodes] == pytest.approx(expected, abs=1e-4)


def test_a_saved_run_brings_its_keywords_and_scores_what_training_reported():
    keywords = json.dumps({"obs_mode": "dict", "max_episode_steps": 10})
    main(["train", "hylo/PointReach-v0", "--steps", "2000", "--keywords", keywords, "--out", "run"])
    report = hylo_gym.evaluate("hylo/PointReach-v0", "run", 1000)
    assert (
        report.success_rate
        == json.loads(Path("run/run.json").read_text())["heldout"]["success_rate"]
    )
    assert report.plan.keywords == {"obs_mode": "dict"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--policy exprt", "Give expert, random"),
        (f"--policy {__file__}", "no Stable-Baselines3 model"),
        ("--policy tests.toys:nothing", "Unknown name"),
        ("--policy pi+ws://127.0.0.1:1", "openpi+ws"),
        ("--policy json:loads", "takes (observations, starts, instructions)"),
        ('--policy idle --keywords {"split":"train"}', "not for split"),
        ("--policy idle --shard 0/4", "from 1 to n"),
        ("--policy idle --out nowhere/report.json", "no folder nowhere"),
        (f"--policy idle --out {__file__}", "no evaluation report"),
        ("--policy idle --tasks missing.yaml", "missing.yaml"),
    ],
)
def test_a_mistake_gets_a_message_and_a_failing_exit_code(arguments, message, capsys):
    assert main(["eval", REACH, *arguments.split()]) == 1
    assert message in capsys.readouterr().err
