import copy
import runpy
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pygame
import pytest
from gymnasium.utils.env_checker import check_env

import hylo_core as hylo
import hylo_gym
from hylo_gym.registry import entries as registry
from tests.rollouts import REACH, assert_same, random_actions
from tests.toys import ROCKET


@pytest.fixture(autouse=True)
def _no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")


def window():
    return pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)


def first_frames(count):
    envs = gym.make_vec(REACH, count, render_mode="rgb_array")
    envs.reset(seed=0)
    return envs.render()


@pytest.mark.parametrize("keywords", [{"render_mode": "rgb_array"}, {"cameras": {"top": (40, 50)}}])
def test_gymnasiums_checker_renders_every_mode(keywords):
    with gym.make(REACH, **keywords) as env:
        assert env.metadata == {"render_modes": ["human", "rgb_array"], "render_fps": 50}
        check_env(env.unwrapped)


def test_without_the_viewer_human_is_not_declared_and_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    env = gym.make(REACH)
    assert env.metadata["render_modes"] == ["rgb_array"]
    check_env(env.unwrapped)
    with pytest.raises(hylo.MissingDependencyError, match=r"hylo-gym\[viewer\]"):
        gym.make(REACH, render_mode="human")


def test_a_mode_that_cannot_work_is_refused():
    rocket = registry.gym_spec(ROCKET)
    assert gym.make(rocket).metadata["render_modes"] == []
    with pytest.raises(hylo.CapabilityError, match="no camera"):
        gym.make(rocket, render_mode="rgb_array")
    with pytest.raises(hylo.ConfigError, match="Did you mean 'rgb_array'"):
        gym.make_vec(REACH, 2, render_mode="rgb_aray")
    with pytest.warns(UserWarning, match="render_mode"):
        assert gym.make(REACH).unwrapped.render() is None


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_our_vector_env_gives_the_images_and_frames_of_single_envs(mode):
    keywords = {"render_mode": "rgb_array", "cameras": {"top": (40, 50)}, "max_episode_steps": 2}
    ours = gym.make_vec(REACH, 2, autoreset_mode=mode, **keywords)
    sync = gym.make_vec(REACH, 2, "sync", {"autoreset_mode": mode}, **keywords)
    assert_same(ours.reset(seed=0)[0], sync.reset(seed=0)[0])
    for actions in random_actions(REACH, 4, 2):
        one, other = ours.step(actions), sync.step(actions)
        assert_same((one[0], one[4].get("final_obs")), (other[0], other[4].get("final_obs")))
        assert_same(ours.render(), sync.render())


def test_sb3_gets_and_tiles_the_frames():
    venv = hylo_gym.sb3.make_vec_env(REACH, 4, seed=0, render_mode="rgb_array")
    venv.reset()
    assert_same(venv.get_images(), first_frames(4))
    assert venv.render().shape == (960, 960, 3)


def test_human_mode_shows_each_step_in_real_time():
    with gym.make(REACH, render_mode="human") as env:
        env.reset(seed=0)
        first, began = window(), time.monotonic()
        assert_same(first, first_frames(1)[0])
        for _ in range(10):
            env.step(np.ones(2))
        assert time.monotonic() - began > 9 / 50
        assert (window() != first).any()
        assert env.render() is None
        copy.deepcopy(env).close()
        env.step(np.ones(2))
    assert pygame.display.get_surface() is None


def test_human_mode_tiles_the_slots_of_a_vector_env():
    envs = gym.make_vec(REACH, 2, render_mode="human")
    envs.reset(seed=0)
    first = window()
    assert_same(first, np.hstack(first_frames(2)))
    envs.step(np.ones((2, 2)))
    assert (window() != first).any()
    envs.close()


def test_gymnasiums_rendering_wrappers_work_and_leave_ours_intact():
    [expected] = first_frames(1)
    with gym.wrappers.HumanRendering(gym.make(REACH, render_mode="rgb_array")) as env:
        for _ in range(2):
            env.reset(seed=0)
        assert_same(window(), expected)
    with gym.make(REACH, render_mode="rgb_array_list") as env:
        env.reset(seed=0)
        assert_same(env.render(), [expected])


def test_a_cnn_policy_trains_from_pixels():
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples/train_from_pixels.py"))
    untrained, trained = (example["train"](steps, (36, 48)).policy for steps in (0, 512))
    before, after = (policy.features_extractor.cnn[0].weight for policy in (untrained, trained))
    assert after.isfinite().all()
    assert not after.equal(before)
