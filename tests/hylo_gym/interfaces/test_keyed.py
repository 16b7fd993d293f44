import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

import hylo_gym
from hylo_core import ActionError, CapabilityError, ConfigError, EpisodeError
from hylo_gym.keyed import Kind, handle
from hylo_gym.registry.entries import gym_spec
from tests.rollouts import REACH
from tests.toys import ROCKET

POINT = "hylo/PointReach-v0"
every_mode = pytest.mark.parametrize("mode", AutoresetMode)


def f32(*values):
    return np.float32(values).tobytes()


def i64(*values):
    return np.int64(values).tobytes()


def make_vec(id_, kind, mode, count=3, **keywords):
    if kind == "ours":
        return gym.make_vec(id_, count, autoreset_mode=mode, **keywords)
    return gym.make_vec(id_, count, kind, {"autoreset_mode": mode}, **keywords)


class Stairs(gym.Env):
    """Climbs by its action, which is also its reward. It may not climb by its height modulo 3."""

    observation_space, action_space = spaces.Discrete(10_000), spaces.Discrete(3)

    def __init__(self, top=4, tells=False):
        self.top, self.tells, self.metadata = top, tells, {}

    def mask(self):
        return np.arange(3) != self.height % 3

    def info(self):
        return {"action_mask": self.mask().astype(np.int8)} if self.tells else {}

    def reset(self, *, seed=None, options=None):
        self.height = 0
        return 0, self.info()

    def step(self, action):
        height = self.height
        time.sleep(1e-5)  # lets another thread in
        self.height = height + int(action)
        return self.height, float(action), self.height >= self.top, False, self.info()


class Masked(gym.Wrapper):
    def action_masks(self):
        return self.unwrapped.mask()


class MaskedVector(gym.vector.VectorWrapper):
    def action_masks(self):
        return np.array(self.unwrapped.call("mask"))


class Echo(gym.Env):
    def __init__(self, space):
        self.observation_space = self.action_space = space

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return action, 0, False, False, {}


@pytest.mark.parametrize(("make", "kind"), [(gym.make, Kind.SCALAR), (gym.make_vec, Kind.VECTOR)])
@pytest.mark.parametrize(
    ("id_", "facts"),
    [
        (POINT, (np.float32, 7, np.float32, 2, 8, False)),
        ("CartPole-v1", (np.float32, 4, np.int64, 2, 8, True)),
        ("Blackjack-v1", (np.int64, 3, np.int64, 2, 8, True)),
    ],
)
def test_a_handle_describes_one_logical_env(make, kind, id_, facts):
    env = handle(make(id_))
    assert env.kind is kind
    assert (env.observation_dtype, env.observation_dim) == facts[:2]
    assert (env.action_dtype, env.action_dim, env.action_nbytes) == facts[2:5]
    assert env.action_is_discrete is facts[5]


@pytest.mark.parametrize("obs_mode", ["state", "dict"])
def test_a_scalar_handle_gives_the_bytes_of_its_env(obs_mode):
    env, plain = handle(gym.make(POINT, obs_mode=obs_mode)), gym.make(POINT, obs_mode=obs_mode)

    def flat(observation):
        return spaces.flatten(plain.observation_space, observation).tobytes()

    observation, info = plain.reset(seed=3)
    assert env.reset(seed=3) == (flat(observation), None, info)
    observation, *rest = plain.step([1, -0.5])
    assert env.step_bytes(f32(1, -0.5)) == (flat(observation), None, *rest, None)
    env.build_observation()[:] = 0
    assert env.flat_observation_bytes() == flat(observation)
    assert (env.build_observation().shape, env.flat_mask_bytes()) == ((7,), None)


def test_nested_spaces_are_joined_in_their_own_order():
    inner = spaces.Tuple([spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(1)])
    space = spaces.Dict([("z", spaces.Box(-1, 1, (2, 1))), ("a", inner)])
    one, many = handle(Echo(space)), handle(SyncVectorEnv([lambda: Echo(space)]))
    one.reset(), many.reset()
    action = np.array([0.5, -0.5, 1, 2, 1], one.action_dtype).tobytes()
    assert one.step_bytes(action).observation == action
    assert many.step_bytes({many.uuids[0]: action})[many.uuids[0]].observation == action
    with pytest.raises(ActionError, match=r"Value 3 .* is 1.5, .* from 0 to 2"):
        one.step_bytes(np.array([0, 0, 1, 1.5, 1], one.action_dtype).tobytes())


@every_mode
@pytest.mark.parametrize(
    ("id_", "kind"), [(POINT, "ours"), (POINT, "sync"), (POINT, "async"), ("CartPole-v1", "sync")]
)
def test_each_uuid_plays_like_a_scalar_handle_whatever_the_order_of_actions(id_, kind, mode):
    keywords = {"max_episode_steps": 12} | ({"obs_mode": "dict"} if id_ == POINT else {})
    rng, endings = np.random.default_rng(0), 0
    with handle(make_vec(id_, kind, mode, **keywords)) as envs:
        singles = {key: handle(gym.make(id_, **keywords)) for key in envs.uuids}
        expected = {key: env.reset(seed=5 + i) for i, (key, env) in enumerate(singles.items())}
        assert envs.reset(seed=5) == expected
        for step in range(40):
            keys = [envs.uuids[i] for i in rng.permutation(3)]
            actions = {
                key: f32(*rng.uniform(-1, 1, 2)) if id_ == POINT else i64(rng.integers(2))
                for key in keys
            }
            results = envs.step_bytes(actions)
            assert results == {key: singles[key].step_bytes(actions[key]) for key in keys}
            ended = [key for key in keys if results[key].done or results[key].truncated]
            ended += keys[:1] * (step == 3)  # so that they end at different steps
            endings += len(ended)
            assert envs.reset(ended) == {key: singles[key].reset() for key in ended}
            rows = [env.flat_observation_bytes() for env in singles.values()]
            assert envs.flat_observation_bytes() == b"".join(rows)
    assert endings >= 9


@pytest.mark.parametrize(
    ("mode", "heights"),
    [("NextStep", [2, 4, 0, 2, 4]), ("SameStep", [2, 4, 2, 4])],
)
def test_an_env_that_is_not_reset_follows_its_autoreset_mode(mode, heights):
    envs = handle(SyncVectorEnv([Stairs], autoreset_mode=mode), lambda ended: len(ended.rewards))
    (key,) = envs.reset()
    steps = [envs.step_bytes({key: i64(2)})[key] for _ in heights]
    assert [step.observation for step in steps] == [i64(height) for height in heights]
    assert [step.episode_return for step in steps] == [2 if h == 4 else None for h in heights]


def test_a_step_needs_a_running_episode():
    one, many = handle(Stairs(2)), handle(SyncVectorEnv([Stairs] * 2, autoreset_mode="Disabled"))
    first, second = many.uuids
    for call in (one.build_mask, lambda: one.step_bytes(i64(1)), lambda: many.reset([first])):
        with pytest.raises(EpisodeError, match=r"(?i)reset"):
            call()
    one.reset(), many.reset(), one.step_bytes(i64(2))
    for _ in range(2):
        many.step_bytes({first: i64(1), second: i64(2)})
    with pytest.raises(EpisodeError, match=str(one.uuid)):
        one.step_bytes(i64(1))
    with pytest.raises(EpisodeError, match=str(second)):
        many.step_bytes({first: i64(1), second: i64(1)})


@pytest.mark.parametrize(
    ("last", "error", "words"),
    [
        (lambda keys: [(uuid.uuid4(), i64(1))], ConfigError, "Unknown UUID"),
        (lambda keys: [(keys[0], i64(1))], ConfigError, "named twice"),
        (lambda keys: [], ActionError, "1 of 2 envs"),
        (lambda keys: [(keys[1], b"123")], ActionError, "3 bytes, but 8"),
        (lambda keys: [(keys[1], memoryview(np.zeros(8)))], ActionError, "64 bytes"),
        (lambda keys: [(keys[1], 1)], ActionError, "of type int"),
        (lambda keys: [(keys[1], i64(3))], ActionError, "from 0 to 2"),
    ],
)
def test_one_bad_entry_fails_the_whole_step_and_changes_nothing(last, error, words):
    envs = handle(sync := SyncVectorEnv([Stairs] * 2))
    envs.reset()
    with pytest.raises(error, match=words):
        envs.step_bytes([(envs.uuids[0], i64(1)), *last(envs.uuids)])
    assert sync.get_attr("height") == (0, 0)


def test_a_nan_or_an_unknown_uuid_leaves_the_other_envs_alone():
    envs = handle(sync := gym.make_vec(POINT, 2, "sync"))
    first, second = envs.reset(seed=0)
    before = [env.unwrapped.native.snapshot() for env in sync.envs]
    with pytest.raises(ActionError, match=f"{second} is nan"):
        envs.step_bytes({first: f32(1, 1), second: f32(0, np.nan)})
    with pytest.raises(ConfigError, match="Unknown UUID"):
        envs.reset([first, uuid.uuid4()])
    assert [env.unwrapped.native.snapshot() for env in sync.envs] == before


def test_a_vector_env_that_would_ignore_the_mask_is_never_reset_in_part():
    envs = handle(gym.make_vec("CartPole-v1", 2, "vector_entry_point"))
    envs.reset(seed=0)
    with pytest.raises(CapabilityError, match="Reset them all"):
        envs.reset(envs.uuids[:1])
    assert all(5 < score < 15 for score in envs.run_environment(lambda *_: [1, 1], seed=0).values())


@every_mode
def test_one_envs_failure_comes_back_in_its_own_info(mode):
    envs = handle(make_vec(gym_spec(ROCKET), "ours", mode, 2))
    sound, broken = envs.reset(seed=0)
    results = envs.step_bytes({broken: f32(0, 1), sound: f32(0, 0)})
    assert results[broken].truncated
    assert results[broken].info["sim_error"]
    assert (results[sound].truncated, results[sound].info["sim_error"]) == (False, "")


@pytest.mark.parametrize(
    "make", [lambda: gym.Wrapper(Masked(Stairs())), lambda: Stairs(tells=True)]
)
def test_a_scalar_mask_comes_from_a_method_or_from_the_info(make):
    env = handle(make())
    assert env.reset().mask == b"\0\1\1"
    assert env.step_bytes(i64(1)).mask == env.flat_mask_bytes() == b"\1\0\1"
    assert env.build_mask().tolist() == [True, False, True]


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.vector.VectorWrapper(MaskedVector(SyncVectorEnv([Stairs] * 2))),
        lambda: SyncVectorEnv([lambda: gym.Wrapper(Masked(Stairs()))] * 2),
        lambda: AsyncVectorEnv([lambda: Masked(Stairs())] * 2),
        lambda: SyncVectorEnv([lambda: Stairs(tells=True)] * 2),
    ],
)
def test_each_uuid_has_its_own_mask_and_keeps_it_while_another_resets(make):
    with handle(make()) as envs:
        first, second = envs.reset()
        results = envs.step_bytes({second: i64(2), first: i64(1)})
        assert (results[first].mask, results[second].mask) == (b"\1\0\1", b"\1\1\0")
        assert envs.reset([first])[first].mask == b"\0\1\1"
        assert envs.flat_mask_bytes() == b"\0\1\1\1\1\0"


def test_a_same_step_ending_never_carries_the_next_episodes_mask():
    makers = [lambda: Stairs(1, tells=True)], [lambda: Masked(Stairs(1))]
    for maker, last_mask in zip(makers, (b"\1\0\1", None), strict=True):
        envs = handle(SyncVectorEnv(maker, autoreset_mode="SameStep"))
        (key,) = envs.reset()
        assert envs.step_bytes({key: i64(1)})[key].mask == last_mask
        assert envs.flat_mask_bytes() == b"\0\1\1"


@every_mode
def test_running_scores_each_envs_first_episode_with_the_return_function(mode):
    def score(episode):
        return episode.rewards.sum() + 1000 * episode.last.info["success"]

    id_, told = "hylo/PointReachLandmark-v0", set()
    expert = hylo_gym.expert(id_)

    def policy(observations, starts, instructions):
        told.update(instructions)
        return expert(observations, starts)

    envs = handle(make_vec(id_, "ours", mode, obs_mode="dict"), score)
    plain = [handle(gym.make(id_)).run_environment(policy, seed=seed) for seed in range(3)]
    expected = dict(zip(envs.uuids, np.add(plain, 1000), strict=True))
    assert envs.run_environment(policy, seed=0) == expected
    assert max(plain) < 0
    assert told == {"Find the landmark and move to it."}


@pytest.mark.parametrize(("id_", "action"), [(REACH, f32(1, 0)), ("CartPole-v1", i64(1))])
def test_a_clone_goes_on_alone_under_its_own_uuid(id_, action):
    env = handle(gym.make(id_, max_episode_steps=4))
    env.reset(seed=1), env.step_bytes(action)
    twin = env.clone()
    assert twin.uuid != env.uuid
    assert twin.flat_observation_bytes() == env.flat_observation_bytes()
    steps = [env.step_bytes(action) for _ in range(3)]
    assert [twin.step_bytes(action) for _ in range(3)] == steps
    assert steps[-1].episode_return is not None


def test_the_clone_of_an_env_that_copies_without_its_state_needs_a_reset():
    class Rebuilt(Stairs, gym.utils.EzPickle):
        def __init__(self):
            Stairs.__init__(self)
            gym.utils.EzPickle.__init__(self)

    env = handle(Rebuilt())
    env.reset()
    with pytest.raises(EpisodeError, match="Reset it first"):
        env.clone().step_bytes(i64(1))


@pytest.mark.parametrize("is_vector", [False, True])
def test_threads_that_share_a_handle_lose_no_step(is_vector):
    env = handle(SyncVectorEnv([lambda: Stairs(400)] * 2) if is_vector else Stairs(400))
    env.reset()

    def climb(_):
        result = env.step_bytes(dict.fromkeys(env.uuids, i64(1)) if is_vector else i64(1))
        return result[env.uuids[1]] if is_vector else result

    with ThreadPoolExecutor(8) as pool:
        steps = list(pool.map(climb, range(400)))
    assert {step.observation for step in steps} == {i64(height) for height in range(1, 401)}
    assert [step.episode_return for step in steps if step.done] == [400]


def test_what_has_no_flat_form_is_refused():
    with pytest.raises(ConfigError, match="no fixed size"):
        handle(Echo(spaces.Text(5)))
    with pytest.raises(ConfigError, match="make_vec"):
        handle(POINT)


@pytest.mark.parametrize(
    ("wrap", "actions", "message"),
    [
        (lambda envs: envs, np.zeros((2, 3)), r"shape \(3, 2\), not \(2, 3\)"),
        (hylo_gym.wrappers.DiscreteActions, [1, 1.7, 1], "1.7, but it must be an integer"),
        (hylo_gym.wrappers.NamedActions, np.zeros((3, 2)), "a batch of Dict"),
    ],
)
def test_a_policys_actions_are_not_reshaped_or_rounded_to_fit(wrap, actions, message):
    with pytest.raises(ActionError, match=message):
        handle(wrap(gym.make_vec(POINT, 3))).run_environment(lambda *_: actions)


def test_calls_in_the_wrong_form_are_told_the_right_one():
    envs = handle(gym.make_vec(POINT, 2))
    envs.reset(seed=0)
    for mistake in (0, envs.uuids[0]):
        with pytest.raises(ConfigError, match="list of UUIDs"):
            envs.reset(mistake)
    with pytest.raises(ConfigError, match="not their strings"):
        envs.reset([str(envs.uuids[0])])
    for mistake in (f32(0, 0, 0, 0), [f32(0, 0)] * 2):
        with pytest.raises(ActionError, match="pairs of UUID and bytes"):
            envs.step_bytes(mistake)
    with pytest.raises(ConfigError, match="DictInfoToList"):
        handle(gym.wrappers.vector.DictInfoToList(gym.make_vec(POINT, 2)))
