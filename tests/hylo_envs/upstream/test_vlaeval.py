import json
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest

import benchmarks
import hylo_gym
from hylo_core import ConfigError, EnvironmentFault, EpisodeError
from tests.hylo_envs.upstream import checks
from tests.rollouts import assert_same, held_out

pytestmark = pytest.mark.upstream
direct = checks.direct_fixture("vlaeval")
FOLDER = str(Path(benchmarks.__file__).with_name("direct"))
KEYWORDS = {
    "benchmark": "homing:Homing",
    "control_hz": 10,
    "cameras": {"front": (8, 8)},
    "state": {"states": 3},
    "episodes_per_task": 18,
}


def make(**keywords):
    return gym.make(
        "hylo/VlaEval-v0", runtime_variables={"PYTHONPATH": FOLDER}, **KEYWORDS | keywords
    )


def go_home(env):
    observation, first = env.reset()
    while True:
        action = np.r_[np.clip(-observation["states"], -1, 1), 0, 0, 0, 1]
        before, (observation, _, terminated, truncated, info) = observation, env.step(action)
        assert info["observation_is_stale"] == (terminated or truncated)
        if terminated or truncated:
            assert_same(observation, before)
            return {**first, **info, "terminated": terminated, "truncated": truncated}


def test_it_conforms():
    Path("homing.py").write_text(Path(FOLDER, "homing.py").read_text())
    keywords = KEYWORDS | {"episodes_per_task": 200, "params": {"pace": 0.01}}
    tasks = hylo_gym.tasks("vlaeval.served", **keywords)
    checks.assert_conforms(
        "vlaeval.served", tasks, tested=("cheap_spec", "observations", "close"), **keywords
    )


def test_we_and_vla_eval_give_one_score_and_errors_are_no_failures(direct):
    params = {"trouble": {"1": "step", "3": "start", "5": "give up", "17": "step"}}
    with make(params=params, results="results.json") as env:
        ends = [go_home(env) for _ in range(17)]
        with pytest.raises(EpisodeError, match="played all its episodes"):
            env.reset()
    ours = {json.loads(end["task"])["episode_idx"]: end for end in ends}
    (alone,) = direct(
        "evaluate", path=FOLDER, benchmark="homing:Homing", episodes_per_task=18, params=params
    )
    for result in (*json.loads(Path("results.json").read_text()), alone):
        theirs = {each["episode_id"]: each for each in result["tasks"][0]["episodes"]}
        solved = [k for k, each in theirs.items() if each["metrics"]["success"]]
        assert (
            [k for k, end in ours.items() if end["success"]] == solved == [0, 2, 4, *range(6, 14)]
        )
        assert [k for k, each in theirs.items() if "failure_reason" in each] == [1, 3, 17]
    assert [k for k, end in ours.items() if end["sim_error"]] == [1, 17]
    assert [k for k, end in ours.items() if end["failed_starts"]] == [4]
    assert [k for k, end in ours.items() if end["fail_reason"]] == [5]
    assert [k for k, end in ours.items() if end["truncated"]] == [1, 14, 15, 16, 17]


def test_only_a_reset_in_mid_episode_gives_it_up():
    with make() as env:
        numbers = [env.reset()[1], env.reset()[1]]
        env.step(np.zeros(7))
        numbers.append(env.reset()[1])
    assert [json.loads(info["task"])["episode_idx"] for info in numbers] == [0, 0, 1]


def test_killing_vla_eval_is_a_prompt_error():
    with make(params={"trouble": {"0": "kill"}}) as env:
        env.reset()
        began = time.monotonic()
        with pytest.raises(EnvironmentFault, match="vla-eval ended with exit code -9"):
            env.step(np.zeros(7))
        assert time.monotonic() - began < 5


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        (
            {
                "action": {
                    "position": "delta_xyz",
                    "rotation": "axis_angle",
                    "gripper": "binary_close_negative",
                }
            },
            ConfigError,
            "takes action=.*binary_close_positive",
        ),
        ({"action": {"position": "delta"}}, ConfigError, "Did you mean 'delta_xyz'"),
        ({"cameras": {"front": (9, 9)}}, ConfigError, r"sends \{'front': \(8, 8, 3\)"),
        ({"state": {"state": 3}}, ConfigError, r"sends \{'states'"),
        ({"benchmark": "homing:Missing"}, EnvironmentFault, "exit code 1"),
        (
            {"params": {"trouble": {"0": "start"}}, "episodes_per_task": 1},
            EnvironmentFault,
            "start no",
        ),
        ({"results": __file__}, ConfigError, "must be a new file"),
    ],
)
def test_a_mismatch_is_refused(keywords, error, message):
    with pytest.raises(error, match=message), make(**keywords) as env:
        env.reset()


@pytest.mark.parametrize(
    ("slots", "keywords", "message"),
    [
        (2, {}, "one slot"),
        (2, {"workers": 2}, "one slot"),
        (1, {"autoreset_mode": "SameStep"}, "last one"),
    ],
)
def test_what_would_repeat_or_lose_an_episode_is_refused(slots, keywords, message):
    with pytest.raises(ConfigError, match=message):
        gym.make_vec("hylo/VlaEval-v0", slots, **KEYWORDS, **keywords)


def test_a_dead_runtime_does_not_start_the_benchmark_again():
    with make() as env:
        env.reset()
        for process in psutil.Process().children():
            if "vlaeval.served" in " ".join(process.cmdline()):
                process.kill()
        with pytest.raises(EnvironmentFault, match="exit code -9"):
            env.step(np.zeros(7))


def test_an_evaluation_gives_the_policy_the_benchmarks_instruction():
    def policy(observations, starts, instructions):
        assert instructions == ["go home"]
        return np.c_[np.clip(-observations["states"], -1, 1), np.zeros((1, 4))]

    keywords = KEYWORDS | {"runtime_variables": {"PYTHONPATH": FOLDER}}
    assert held_out("vlaeval.served", policy, 3, **keywords).success.all()
