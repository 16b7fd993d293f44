"""What holds for every wrapper, and for stacks of them."""

import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import hylo_gym
from hylo_core import ActionSemantics, BoxSpace, ConfigError
from hylo_gym import wrappers as w
from tests.rollouts import REACH, assert_same, task_of

# Its starts lie around this target, so random actions reach it now and then.
NEAR = task_of(REACH, id="near", params={"target": [0.37, 0.26]}, max_steps=14).spec
ANGLES = BoxSpace(
    shape=(2,),
    low=(-1, -1),
    high=(1, 1),
    semantics=ActionSemantics(control_mode="joint_pos", dim_labels=("elbow", "shoulder")),
)


def shaped(step):
    return step.reward - step.info["distance"] * step.observation[:, 0] + step.action[:, 0]


def only_forwards(observations, actions):
    return observations[:, :1] * actions[:, 0] >= 0


STACKS = {
    "sampler": [partial(w.TaskSampler, tasks=[0, NEAR], observe_task=True)],
    "weighted": [partial(w.TaskSampler, tasks=[0, NEAR], split="heldout", weights=[1, 2])],
    "rule": [partial(w.SuccessRule, hold_steps=2)],
    "record": [partial(w.SuccessRule, terminate=False), w.RecordSuccess],
    "sparse": [w.RewardFunction],
    "shaped": [partial(w.RewardFunction, function=shaped)],
    "goal": [w.GoalConditioned],
    "privileged": [w.PrivilegedObservation],
    "privileged info": [partial(w.PrivilegedObservation, keys=["joint_target"], into="info")],
    "lerobot": [w.LeRobotObservation],
    "history": [partial(w.History, steps=3)],
    "named": [w.NamedActions],
    "adapted": [partial(w.AdaptActions, source=ANGLES)],
    "discrete": [partial(w.DiscreteActions, mask=only_forwards)],
    "chunks": [partial(w.ActionChunks, size=4), w.NamedActions],
    "many": [
        w.GoalConditioned,
        partial(w.TaskSampler, tasks=[NEAR, 1], observe_task=True),
        w.PrivilegedObservation,
        partial(w.AdaptActions, source=ANGLES),
        w.RecordSuccess,
        w.DiscreteActions,
    ],
}
every_stack = pytest.mark.parametrize("stack", STACKS.values(), ids=STACKS)
KEYWORDS = {"task": NEAR, "max_episode_steps": 15}


def wrap(env, stack):
    for wrapper in stack:
        env = wrapper(env)
    env.action_space.seed(0)
    return env


@every_stack
@pytest.mark.parametrize("mode", AutoresetMode)
def test_on_our_vector_env_it_gives_what_it_gives_inside_sync_vector_env(stack, mode):
    ours = wrap(gym.make_vec(REACH, 24, autoreset_mode=mode, **KEYWORDS), stack)
    sync = gym.make_vec(REACH, 24, "sync", {"autoreset_mode": mode}, stack, **KEYWORDS)
    assert (ours.observation_space, ours.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    assert_same(ours.reset(seed=1), sync.reset(seed=1))
    for step in range(45):
        actions = ours.action_space.sample()
        result = ours.step(actions)
        assert_same(result, sync.step(actions))
        mask = (result[2] | result[3]) & (mode is AutoresetMode.DISABLED)
        mask[:3] |= step == 5
        if mask.any():
            assert_same(*(envs.reset(options={"reset_mask": mask}) for envs in (ours, sync)))
        for method in {"state", "action_masks"} & set(dir(ours)):
            assert_same(getattr(ours, method)(), np.array(sync.call(method)))


@every_stack
@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_under_sb3_it_gives_what_it_gives_inside_dummy_vec_env(stack, mode):
    ours = hylo_gym.sb3.make_vec_env(
        REACH, 4, seed=1, wrappers=stack, autoreset_mode=mode, **KEYWORDS
    )
    dummy = DummyVecEnv([lambda: Monitor(wrap(gym.make(REACH, **KEYWORDS), stack))] * 4)
    dummy.seed(1)
    dummy.reset()
    ours.reset()
    for _ in range(35):
        actions = ours.vector_env.action_space.sample()
        by_slot = list(gym.vector.utils.iterate(ours.vector_env.action_space, actions))
        results = ours.step(actions), dummy.step(by_slot)
        for info in (*results[0][3], *results[1][3]):
            info.get("episode", {}).pop("t", None)  # wall-clock time
        seen = results[1][0]  # an OrderedDict, if not an array
        assert_same(results[0][0], dict(seen) if hasattr(seen, "keys") else seen)
        assert_same(results[0][1:], results[1][1:])


@every_stack
@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
def test_check_env_passes(stack):
    check_env(wrap(gym.make(REACH), stack))


@every_stack
@pytest.mark.parametrize("make", [gym.make, partial(gym.make_vec, num_envs=2)])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_it_is_described_and_copied_whole(stack, make, clone):
    env = wrap(make(REACH, **KEYWORDS), stack)
    description = hylo_gym.describe(env)
    assert description.action_space == getattr(env, "single_action_space", env.action_space)
    observation, _ = env.reset(seed=0)
    for key, shape in description.spec.observation.state.items():
        if description.observations_changed_by != "History":  # which has no such key any more
            assert description.read(observation, key).shape[-1:] == shape
    twin, actions = clone(env), env.action_space.sample()
    assert_same([twin.step(actions), twin.reset()], [env.step(actions), env.reset()])


def test_a_wrapper_is_of_its_own_class_and_of_the_envs_kind():
    single, vector = w.RecordSuccess(gym.make(REACH)), w.RecordSuccess(gym.make_vec(REACH, 2))
    assert isinstance(single, gym.Wrapper) and isinstance(single, w.RecordSuccess)  # noqa: PT018
    assert isinstance(vector, gym.vector.VectorWrapper)
    with pytest.raises(ConfigError, match="wrappers="):
        w.RecordSuccess(hylo_gym.sb3.make_vec_env(REACH, 2))


@pytest.mark.parametrize("name", ["shaped", "goal", "named", "adapted", "discrete"])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_transform_also_sits_above_sync_vector_env(name, mode):
    sync = gym.make_vec(REACH, 2, "sync", {"autoreset_mode": mode}, **KEYWORDS)
    both = [
        wrap(e, STACKS[name])
        for e in (sync, gym.make_vec(REACH, 2, autoreset_mode=mode, **KEYWORDS))
    ]
    assert_same(*(envs.reset(seed=0) for envs in both))
    for _ in range(14 if mode is AutoresetMode.DISABLED else 30):
        actions = both[0].action_space.sample()
        assert_same(*(envs.step(actions) for envs in both))


def test_gymnasiums_wrappers_may_come_in_between():
    envs = gym.wrappers.vector.NormalizeObservation(
        gym.make_vec(REACH, 4, terminate_on_success=False)
    )
    envs = w.PrivilegedObservation(w.ActionChunks(w.TaskSampler(envs, [NEAR]), 2))
    envs = w.RecordSuccess(gym.wrappers.vector.RecordEpisodeStatistics(envs))
    envs.reset(seed=0)
    info = [envs.step(np.zeros((4, 2, 2))) for _ in range(7)][-1][4]
    assert info["episode"]["l"].tolist() == [7] * 4
    assert info["_success_once"].all()


@pytest.mark.parametrize(
    ("outer", "inner", "message"),
    [
        (partial(w.ActionChunks, size=2), w.NamedActions, r"NamedActions\(ActionChunks\(env\)\)"),
        (partial(w.ActionChunks, size=2), w.RewardFunction, "bypass RewardFunction"),
        (partial(w.ActionChunks, size=2), gym.wrappers.ClipAction, "bypass ClipAction"),
        (w.TaskSampler, w.TaskSampler, "already has a TaskSampler"),
        (w.NamedActions, w.DiscreteActions, "DiscreteActions has changed them"),
        (w.NamedActions, gym.wrappers.ClipAction, "ClipAction has changed them"),
        (w.GoalConditioned, gym.wrappers.NormalizeObservation, "NormalizeObservation has changed"),
        (w.GoalConditioned, w.PrivilegedObservation, "privileged"),
        (partial(w.AdaptActions, source=ANGLES), partial(w.ActionChunks, size=2), "control_mode"),
        (w.SuccessRule, lambda env: gym.vector.SyncVectorEnv([lambda: env]), "wrappers="),
    ],
)
def test_a_wrong_order_is_refused_with_the_right_one(outer, inner, message):
    with pytest.raises(ConfigError, match=message):
        outer(inner(gym.make(REACH)))
