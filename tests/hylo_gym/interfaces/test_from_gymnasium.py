import contextlib

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import hylo_gym
from hylo_core import ActionSemantics, ConfigError, TaskInstance
from hylo_gym.wrappers import NamedActions
from tests.rollouts import assert_same, held_out, play
from tests.verdicts import assert_conforms


def never_ends(terminated, info):
    return None, ""


class Scripted(gym.Env):
    """Its action is `terminated`, and then `info["success"]`."""

    action_space, dt = spaces.Box(0, 1, (2,)), 0.1
    observation_space = spaces.Dict(
        arm=spaces.Dict(mode=spaces.Discrete(3)), eye=spaces.Box(0, 255, (4, 5, 3), np.uint8)
    )

    def reset(self, *, seed=None, options=None):
        return {"arm": {"mode": 2}, "eye": np.ones((4, 5, 3), np.uint8)}, {}

    def step(self, action):
        return self.reset()[0], 1, bool(action[0]), False, {"success": action[1], "effort": 3}


@pytest.fixture(autouse=True)
def _scripted():
    gym.register("Scripted-v0", Scripted, max_episode_steps=2)


def first_task(name):
    return TaskInstance(spec=hylo_gym.tasks(name)[0], seed=7)


@pytest.mark.parametrize("place", [{}, {"workers": 1}])
def test_a_rollout_equals_gymnasiums_own_and_ends_at_its_limit(place):
    actions = np.random.default_rng(0).uniform(-2, 2, (250, 1)).astype(np.float32)
    with hylo_gym.from_gymnasium("Pendulum-v1", never_ends, **place) as env:
        env.reset(first_task("gymnasium.Pendulum-v1"))
        ours, usual = play(env, actions), gym.make("Pendulum-v1")
        assert env.spec().control_hz == 20
    usual.reset(seed=7)
    for result, action in zip(ours, actions[:200], strict=True):
        observation, reward, _, truncated, _ = usual.step(action)
        assert_same(np.float32(result["observation"]["state"]["observation"]), observation)
        assert (result["reward"], result["truncated"], result["success"]) == (
            reward,
            truncated,
            None,
        )


@pytest.mark.parametrize(
    ("endings", "action", "expected"),
    [
        ("libero", (1, 0), (True, True, "")),
        ("libero", (0, 1), (False, False, "")),
        ("robocasa", (0, 1), (True, True, "")),
        ("robocasa", (1, 0), (False, True, "terminated")),
        ("maniskill", (1, 1), (True, True, "")),
        ("maniskill", (1, 0), (False, True, "fail")),
        (lambda terminated, info: (False, "tired"), (0, 0), (False, True, "tired")),
    ],
)
def test_endings_map_as_stated(endings, action, expected):
    with hylo_gym.from_gymnasium("Scripted-v0", endings) as env:
        env.reset(first_task("gymnasium.Scripted-v0"))
        (result,) = play(env, [np.array(action)])
    assert (result["success"], result["terminated"], result["info"]["fail_reason"]) == expected
    assert result["info"]["effort"] == 3


def test_it_gets_the_kit_vector_envs_wrappers_and_evaluation():
    hylo_gym.from_gymnasium("Pendulum-v1", never_ends).close()
    undeclared = "success", "snapshot", "privileged_state"
    left_to_the_episode_rules = "horizon", "batch_size", "batch_against_single"
    assert_conforms("hylo/Gymnasium-Pendulum-v1", undeclared + left_to_the_episode_rules)
    semantics = ActionSemantics(control_mode="planar_vel", dim_labels=("quit", "win"))
    hylo_gym.from_gymnasium("Scripted-v0", "robocasa", semantics).close()
    id_ = "hylo/Gymnasium-Scripted-v0"
    with contextlib.closing(NamedActions(gym.make_vec(id_, 2, obs_mode="dict"))) as envs:
        observations, _ = envs.reset(seed=0)
        assert observations["arm_mode"].tolist() == [[0, 0, 1]] * 2
        assert observations["eye"].shape == (2, 4, 5, 3)
        assert set(envs.single_action_space) == {"quit", "win"}
    assert held_out(id_, lambda seen, *_: np.tile((0, 1), (len(seen["eye"]), 1)), 4).success.all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("CartPole-v1", "libero", None), "only a Box of floats"),
        (("Pendulum-v1", "libro", None), "Did you mean 'libero'"),
        (("Pendulm-v1", "libero", None), "Did you mean: `Pendulum`"),
        (("MountainCarContinuous-v0", "libero", None), "Give its control_hz"),
        (
            (
                "Pendulum-v1",
                "libero",
                ActionSemantics(control_mode="joint_vel", dim_labels=("a", "b")),
            ),
            "2 entries",
        ),
    ],
)
def test_nothing_is_guessed(arguments, message):
    with pytest.raises(ConfigError, match=message):
        hylo_gym.from_gymnasium(*arguments)


@pytest.mark.parametrize(
    "keywords",
    [
        {"env_keywords": {"gravty": 1}},
        {"control_hz": -1},
        {"max_steps": "a"},
        {"batch_size": 2},
        {"id": "nowhere:Env-v0"},
    ],
)
def test_a_mistaken_keyword_is_a_config_error(keywords):
    with pytest.raises(ConfigError):
        hylo_gym.from_gymnasium(**{"id": "Pendulum-v1", "endings": never_ends, **keywords})


def test_registering_it_again_is_noticed():
    for limit in (2, 9):
        del gym.registry["Scripted-v0"]
        gym.register("Scripted-v0", Scripted, max_episode_steps=limit)
        hylo_gym.from_gymnasium("Scripted-v0", "libero").close()
        assert gym.spec("hylo/Gymnasium-Scripted-v0").max_episode_steps == limit


def test_a_convention_that_does_not_fit_names_what_the_env_reports():
    with hylo_gym.from_gymnasium("Pendulum-v1", "robocasa") as env:
        env.reset(first_task("gymnasium.Pendulum-v1"))
        with pytest.raises(ConfigError, match=r"KeyError\('success'\)"):
            play(env, np.zeros((1, 1)))
