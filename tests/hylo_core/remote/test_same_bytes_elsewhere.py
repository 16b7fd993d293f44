"""Moving an environment changes nothing in its results."""

import copy
import sys
from contextlib import ExitStack, closing

import gymnasium as gym
import numpy as np
import pytest

import hylo_core as hylo
import hylo_gym
from hylo_gym.registry.entries import gym_spec
from hylo_gym.wrappers import ActionChunks, PrivilegedObservation, SuccessRule, TaskSampler
from tests.hylo_core.remote.servers import FRAGILE, MOODY, child_servers, served
from tests.rollouts import BUILTIN_NAMES, REACH, assert_same, play, random_actions, task_of
from tests.toys import COUNTER, ROCKET
from tests.verdicts import assert_conforms

PLACES = ("runtime", "workers", "url", "urls")
POINT = "testing.point_reach"


@pytest.fixture(scope="module")
def place():
    """Return the keywords that move an environment to a kind of place."""
    urls = {}

    def keywords(name, kind):
        if kind.startswith("url") and name not in urls:
            urls[name] = servers.enter_context(served(name))
        return {
            "runtime": {"runtime": sys.executable},
            "workers": {"workers": 2},
            "url": {"url": urls.get(name)},
            "urls": {"url": [urls.get(name)] * 2},
        }[kind]

    with ExitStack() as servers:
        yield keywords


def cameras_of(name):
    names = hylo_gym.describe(name).details.camera_names
    return {"cameras": {names[0]: (12, 16)}} if names else {}


def native_story(name, **keywords):
    with hylo_gym.make_native(name, **keywords) as env:
        declared, actions = env.spec().capabilities, random_actions(name, 6)
        story = [env.spec(), env.details(), env.reset(task_of(name, 2**64 - 1)).model_dump()]
        story += [snapshot := env.snapshot(), play(env, actions)]
        env.reset(task_of(name, 2**53 + 1))
        env.restore(snapshot)
        story.append(play(env, actions))
        if declared.privileged_state:
            story.append(env.privileged_state())
        if declared.render:
            story.append(env.render(env.details().camera_names[0], width=9, height=7))
        return story


def vector_story(name, **keywords):
    with closing(gym.make_vec(gym_spec(name), 5, max_episode_steps=4, **keywords)) as envs:
        story = [envs.reset(seed=2**64 - 2)]
        for step, actions in enumerate(random_actions(name, 10, 5)):
            story.append(envs.step(actions))
            if step == 1:
                story.append(envs.reset(options={"reset_mask": np.arange(5) % 3 == 1}))
        return story


def gymnasium_story(name, **keywords):
    with gym.make(gym_spec(name), **keywords) as env:
        return env.reset(seed=2**63), env.step(random_actions(name)), env.reset()


def sb3_story(name, **keywords):
    with closing(
        hylo_gym.sb3.make_vec_env(name, 3, seed=5, max_episode_steps=3, **keywords)
    ) as venv:
        story = [venv.reset(), *map(venv.step, random_actions(name, 7, 3))]
    for *_, infos in story[1:]:
        for info in infos:
            info.get("episode", {}).pop("t", None)  # wall-clock time
    return story


STORIES = native_story, vector_story, gymnasium_story, sb3_story


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("kind", PLACES)
def test_every_interface_in_every_place(story, kind, place):
    cameras = cameras_of(POINT)
    assert_same(story(POINT, **cameras, **place(POINT, kind)), story(POINT, **cameras))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["workers", "url"])
@pytest.mark.parametrize("name", [*BUILTIN_NAMES, COUNTER, ROCKET])
def test_every_environment_on_every_transport(name, kind, place):
    cameras = cameras_of(name)
    for story in STORIES:
        assert_same(story(name, **cameras, **place(name, kind)), story(name, **cameras))


@pytest.mark.parametrize("kind", PLACES[:3])
def test_the_conformance_kit_passes_through(kind, place):
    assert_conforms(POINT, **place(POINT, kind))


def test_slots_in_any_order_with_uneven_infos_join_as_in_one_batch():
    def story(**keywords):
        with closing(hylo_gym.make_native(MOODY, 5, **keywords)) as batch:
            tasks = [task_of(MOODY, seed, instruction=str(seed)) for seed in (0, 1, 2, 3, 5)]
            return (
                batch.reset_batch(tasks, [0, 4, 3, 1, 2]),
                batch.step_batch(np.ones((5, 1)) / 2, [4]),
                batch.step_batch(np.ones((5, 1)) / 2),
                batch.snapshot_batch([4, 0, 2]),
                batch.snapshot_batch([]),
            )

    assert_same(story(workers=3), story())


def test_wrappers_that_set_hooks_work_over_workers():
    def story(**keywords):
        envs = TaskSampler(gym.make_vec(REACH, 4, max_episode_steps=5, **keywords), [0, 1])
        with closing(PrivilegedObservation(ActionChunks(SuccessRule(envs, 2), 3))) as envs:
            return envs.reset(seed=0), *map(envs.step, random_actions(REACH, 6, 4, 3))

    assert_same(story(workers=2), story())


def test_a_copy_gets_workers_of_its_own():
    with gym.make("hylo/PointReach-v0", workers=1) as env:
        env.reset(seed=3)
        with copy.deepcopy(env) as twin:
            assert len(child_servers()) == 2
            assert_same(twin.step([1, 0]), env.step([1, 0]))


def test_errors_keep_their_class_and_leave_the_env_usable():
    with pytest.raises(hylo.ConfigError, match="Did you mean 'threads'"):
        hylo_gym.make_native(POINT, workers=1, thread=1)
    with hylo_gym.make_native(POINT, workers=1) as env:
        with pytest.raises(hylo.TaskError, match="Did you mean 'goal'"):
            env.reset(task_of(POINT, params={"goals": 1}))
        env.reset(task_of(POINT))
    with closing(hylo_gym.make_native(FRAGILE, 2, workers=2)) as batch:
        first = batch.reset_batch([task_of(FRAGILE)] * 2)
        with pytest.raises(hylo.EnvironmentFault, match=r"(?s)Worker 0 raised KeyError.*in step"):
            batch.step_batch([[-0.5], [1]])
        assert_same(batch.reset_batch([task_of(FRAGILE)] * 2), first)
    assert child_servers() == []


def test_a_server_with_another_environment_is_refused(place):
    with pytest.raises(hylo.ConfigError, match=r"asked for mujoco\.planar_reach"):
        gym.make(REACH, **place(POINT, "url"))
    with served(COUNTER) as other, pytest.raises(hylo.ConfigError, match="different specs"):
        hylo_gym.make_native(batch_size=2, url=[place(POINT, "url")["url"], other])


def test_an_environment_that_exists_only_on_a_server_can_be_registered(place):
    hylo_gym.register("lab.point", ids=["lab/Point-v0"], **place(POINT, "url"))
    assert hylo_gym.tasks("lab.point") == hylo_gym.tasks(POINT)
    assert_same(gymnasium_story("lab/Point-v0"), gymnasium_story(POINT))


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"workers": 0}, "workers"),
        ({"engine": "dask"}, "'process' or 'ray'"),
        ({"url": "localhost:8765"}, "ws://"),
        ({"url": "ws://127.0.0.1", "runtime": "python"}, "no runtime"),
        ({"token": "secret"}, "for a url"),
        ({"runtime": "no/such/python"}, "no/such/python"),
        ({"workers": 1, "cameras": object()}, "JSON"),
    ],
)
def test_a_place_that_makes_no_sense_is_named(keywords, words):
    with pytest.raises(hylo.ConfigError, match=words) as refusal:
        hylo_gym.make_native(POINT, **keywords)
    assert "secret" not in str(refusal.value)
