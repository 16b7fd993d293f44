"""Behaviour that every interface shares."""

import copy
import itertools
import subprocess
import sys
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import hylo_core as hylo
import hylo_gym
from hylo_gym.registry.entries import gym_spec
from tests.rollouts import BUILTIN_IDS, REACH, arrays_in, assert_same, flat, random_actions, task_of
from tests.toys import COUNTER

IDLE = np.zeros(2, np.float32)


def interface(kind):
    """Return a reset env's step function, its batch, and the shape of its actions."""
    if kind in ("native", "batch"):
        batch = hylo_gym.make_native(REACH, 1 if kind == "native" else 3)
        batch.reset_batch([task_of(REACH)] * batch.batch_size)
        if kind == "batch":
            return batch.step_batch, batch, (3, 2)
        env = hylo.SingleEnvironment(batch)
        return lambda data: dict(env.step(hylo.Action(data=data))), batch, (2,)
    if kind == "gym":
        env = gym.make(REACH, disable_env_checker=True)
        env.reset(seed=0)
        return env.step, env.unwrapped.native.batch, (2,)
    envs = gym.make_vec(REACH, 3, max_episode_steps=4, autoreset_mode="SameStep")
    envs.reset(seed=0)
    return (hylo_gym.sb3.VecEnv(envs) if kind == "sb3" else envs).step, envs.native, (3, 2)


every_interface = pytest.mark.parametrize("kind", ["native", "batch", "gym", "vector", "sb3"])


@pytest.mark.parametrize("id_", BUILTIN_IDS)
@pytest.mark.parametrize("obs_mode", ["state", "dict"])
def test_gymnasium_check_env_passes_without_a_warning(id_, obs_mode):
    check_env(gym.make(id_, obs_mode=obs_mode).unwrapped)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_make_vec_gives_the_same_in_every_vectorization_mode(mode):
    ours = gym.make_vec(REACH, 2, max_episode_steps=5)
    with closing(gym.make_vec(REACH, 2, mode, max_episode_steps=5)) as theirs:
        assert_same(ours.reset(seed=[4, 9]), theirs.reset(seed=[4, 9]))
        for actions in random_actions(REACH, 20, 2):
            assert_same(ours.step(actions), theirs.step(actions))
        assert hylo_gym.describe(theirs).layout == hylo_gym.describe(ours).layout


@every_interface
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, "shape"])
def test_a_bad_action_is_named_and_changes_nothing(kind, bad):
    step, batch, shape = interface(kind)
    before, actions = batch.snapshot_batch(), np.ones(shape)
    actions.flat[-1] = 0 if bad == "shape" else bad
    message = "shoulder, elbow" if bad == "shape" else f"'elbow' of slot {batch.batch_size - 1}"
    with pytest.raises(hylo.ActionError, match=message):
        step(actions[..., :1] if bad == "shape" else actions)
    assert batch.snapshot_batch() == before


@every_interface
def test_everything_returned_is_the_callers(kind):
    (step, _, shape), (twin, _, _) = interface(kind), interface(kind)
    kept = []
    for actions in 3 * np.random.default_rng(0).normal(size=(10, *shape)):
        actions.flags.writeable = False
        result, scribbled = step(actions), twin(actions)
        if kind == "native":
            result, scribbled = (
                {**r, "observation": dict(r["observation"])} for r in (result, scribbled)
            )
        assert_same(list(arrays_in(result)), list(arrays_in(scribbled)))
        kept.append((result, copy.deepcopy(result)))
        for array in arrays_in(scribbled):
            array[...] = 1
    for result, copied in kept:
        assert_same(list(arrays_in(result)), list(arrays_in(copied)))
    for one, other in itertools.combinations(arrays_in([result for result, _ in kept[2:5]]), 2):
        assert not np.shares_memory(one, other)


@pytest.mark.parametrize("seed", [0, 2**32, 2**53 + 1, 2**64 - 1, np.int64(7)])
def test_a_seed_names_a_training_episode_and_the_stream_after_it(seed):
    env, legacy_state = gym.make(REACH), np.random.get_state()[1].copy()
    first = env.reset(seed=seed)[0]
    assert env.unwrapped.task == task_of(REACH, int(seed))
    later = [env.reset()[0] for _ in range(3)]
    replayed = hylo_gym.make_native(REACH).reset(env.unwrapped.task)
    assert_same(flat(replayed).astype(np.float32), later[-1])
    assert_same([env.reset(seed=seed)[0], *(env.reset()[0] for _ in range(3))], [first, *later])
    assert_same(np.random.get_state()[1], legacy_state)


def test_seeds_streams_and_splits_share_no_start():
    envs = gym.make_vec(REACH, 4)
    starts = [envs.reset(seed=[0, 2**32, 2**53, 2**53 + 1])[0], envs.reset(seed=1)[0]]
    starts += [envs.reset()[0] for _ in range(50)]
    for split in ("train", "validation", "heldout"):
        tasks = [task_of(REACH, 20_000 + k, split) for k in range(4)]
        starts.append(envs.reset(options={"task": tasks})[0])
        assert list(envs.tasks) == tasks
    assert len(np.unique(np.concatenate(starts)[:, 0])) == 4 * len(starts)


def test_unseeded_envs_differ():
    assert (gym.make(REACH).reset()[0] != gym.make(REACH).reset()[0]).any()


@pytest.mark.parametrize("seed", [-1, 2**64, 1.0, "7"])
def test_a_bad_seed_is_refused(seed):
    for env in (gym.make(REACH).unwrapped, gym.make_vec(REACH, 2)):
        with pytest.raises(hylo.ConfigError, match="integer from 0"):
            env.reset(seed=seed)


def idle_length(vector, **keywords):
    env = gym.make_vec(REACH, 1, **keywords) if vector else gym.make(REACH, **keywords)
    env.reset(seed=0)
    for length in range(1, 1000):
        _, _, terminated, truncated, _ = env.step(IDLE[None] if vector else IDLE)
        assert not terminated
        if truncated:
            return length
    return None


@pytest.mark.parametrize("vector", [False, True])
def test_max_episode_steps_changes_the_horizon_in_both_directions(vector):
    assert gym.spec(REACH).max_episode_steps == idle_length(vector) == 150
    assert idle_length(vector, max_episode_steps=20) == 20
    assert idle_length(vector, max_episode_steps=400) == 400
    assert idle_length(vector, max_episode_steps=-1) is None


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize("steps", [30, 200])
def test_another_task_runs_to_its_own_horizon_unless_one_is_given(vector, steps):
    task = task_of(REACH, id="other", max_steps=steps).spec
    assert idle_length(vector, task=task) == steps
    for given in (20, 150, 400):  # 150 is the id's own
        assert idle_length(vector, task=task, max_episode_steps=given) == given


def test_an_envs_spec_has_its_horizon_and_makes_it_again():
    long = task_of(REACH, id="long", max_steps=200).spec
    for keywords, steps in (({}, 150), ({"task": long}, 200), ({"max_episode_steps": 7}, 7)):
        env = gym.make(REACH, **keywords)
        assert env.spec.max_episode_steps == env.spec.make().spec.max_episode_steps == steps
    envs = gym.make_vec(REACH, 1, "sync", task=long, max_episode_steps=160)
    assert envs.get_attr("_max_episode_steps") == (160,)


def test_a_restore_brings_back_the_steps_that_were_left():
    env = gym.make(REACH, max_episode_steps=10)
    env.reset(seed=0)
    env.step(IDLE)
    early = env.unwrapped.native.snapshot()
    for _ in range(8):
        env.step(IDLE)
    env.unwrapped.native.restore(early)
    assert [env.step(IDLE)[3] for _ in range(9)] == [False] * 8 + [True]


@pytest.mark.parametrize("terminate", [True, False])
def test_terminate_on_success(terminate):
    env, expert = gym.make(REACH, terminate_on_success=terminate), hylo_gym.expert(REACH)
    observation, info = env.reset(seed=0)
    while not info["success"]:
        observation, _, terminated, _, info = env.step(expert(observation))
    assert (terminated, info["is_success"]) == (terminate, True)
    if terminate:
        with pytest.raises(gym.error.ResetNeeded):
            env.step(IDLE)


def test_none_becomes_zero_and_false_in_gymnasium():
    env = gym.make(gym_spec(COUNTER), silent=True)
    env.reset()
    _, reward, _, _, info = env.step(IDLE[:1])
    assert_same([reward, info["success"]], [0.0, False])


def test_each_info_key_has_one_type_and_none_is_privileged():
    env = gym.make(REACH)
    first = env.reset(seed=0)[1]
    assert first.pop("instruction") == env.unwrapped.task.spec.instruction
    for info in (first, env.step(IDLE)[4]):
        assert {key: type(value) for key, value in info.items()} == {
            "distance": float,
            "success": bool,
            "is_success": bool,
            "sim_error": str,
            "fail_reason": str,
        }
    assert "joint_target" in env.unwrapped.native.privileged_state()
    assert "joint_target" not in gym.make(REACH, obs_mode="dict").reset()[0]


def test_unknown_bounds_are_the_largest_float32():
    space = gym.make(REACH).observation_space
    assert space == gym.spaces.Box(-np.finfo("f4").max, np.finfo("f4").max, (11,), np.float32)


def test_a_partial_reset_leaves_the_other_slots_and_the_options_alone():
    envs, twin = (gym.make_vec(REACH, 2, autoreset_mode="Disabled") for _ in range(2))
    options, actions = {"reset_mask": np.array([True, False])}, random_actions(REACH, 2)
    for each in (envs, twin):
        each.reset(seed=0)
        each.step(actions)
    envs.reset(options=options)
    assert list(options) == ["reset_mask"]
    assert_same(envs.step(actions)[0][1], twin.step(actions)[0][1])
    with pytest.raises(hylo.ConfigError, match="Did you mean 'reset_mask'"):
        envs.reset(options={"reset_masks": options["reset_mask"]})


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_env_raises_if_stepped_before_reset(mode):
    with pytest.raises(hylo.EpisodeError, match="Reset"):
        gym.make_vec(REACH, 2, autoreset_mode=mode).step(np.zeros((2, 2)))


def test_without_autoreset_a_finished_slot_raises():
    envs = gym.make_vec(REACH, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset()
    envs.step(np.zeros((2, 2)))
    with pytest.raises(hylo.EpisodeError, match="reset_mask"):
        envs.step(np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"thread": 2}, "Did you mean 'threads'"),
        ({"threads": 0}, "threads must be"),
        ({"obs_mode": "dic"}, "Did you mean 'dict'"),
        ({"task": "mujoco/planar_reach_fixd"}, "Did you mean 'mujoco/planar_reach_fixed'"),
        ({"task": 2}, "Unknown task 2"),
        ({"autoreset_mode": "same_step"}, "SameStep"),
        ({"max_episode_steps": 0}, "max_episode_steps must be"),
    ],
)
def test_a_bad_keyword_is_named(keywords, message):
    with pytest.raises(hylo.HyloError, match=message):
        gym.make_vec(REACH, 2, **keywords).reset()


def test_importing_loads_no_simulator_and_the_prefix_needs_no_import():
    script = """
import sys
import hylo_gym
assert not {"mujoco", "torch", "scipy", "rich"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
    script = f"import gymnasium; gymnasium.make('hylo_gym:{REACH}').reset()"
    subprocess.run([sys.executable, "-c", script], check=True)
