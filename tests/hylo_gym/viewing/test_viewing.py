from pathlib import Path

import av
import gymnasium as gym
import numpy as np
import pygame
import pytest

import hylo_gym
from hylo_gym.cli import main
from hylo_gym.interfaces.window import Window
from hylo_gym.viewing.plots import Plots
from hylo_gym.wrappers import ActionChunks
from tests.rollouts import REACH, random_actions, task_of
from tests.toys import COUNTER


def frames_of(path):
    with av.open(str(path)) as video:
        return np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])


@pytest.mark.parametrize("place", [{}, {"workers": 2}])
def test_the_reward_terms_add_up_to_the_reward_of_a_chunk(place):
    envs = gym.make_vec(REACH, 3, reward_info=True, max_episode_steps=4, **place)
    envs = ActionChunks(envs, 3)
    envs.reset(seed=0)
    for chunks, steps in zip(random_actions(REACH, 3, 3, 3), (3, 1, 0), strict=True):
        _, rewards, _, _, info = envs.step(chunks)
        terms = [info[f"reward/{name}"] for name in ("distance", "success", "time")]
        assert sum(terms) == pytest.approx(rewards)
        assert terms[-1] == pytest.approx(np.full(3, -0.01 * steps))
    envs.close()


def test_a_video_shows_the_camera_beside_each_term(monkeypatch):
    plotted, add = [], Plots.add
    monkeypatch.setattr(Plots, "add", lambda self, paid: (plotted.append(paid), add(self, paid)))
    (episode,) = hylo_gym.play(REACH, episodes=1, video="a:b.mp4", size=201).episodes
    frames = frames_of(Path("a:b.mp4").resolve()).astype(int)
    assert frames.shape == (episode.length + 25, 202, 404, 3)
    assert list(plotted[0]) == ["reward", "distance", "success", "time"]
    assert sum(paid["reward"] for paid in plotted) == pytest.approx(episode.total_reward)
    with hylo_gym.make_native(REACH) as env:
        env.reset(task_of(REACH, 20_000, "heldout"))
        assert np.abs(frames[0, :, :202] - env.render("top", width=202, height=202)).mean() < 3
    assert np.abs(frames[-1, :, 202:] - frames[0, :, 202:]).max() > 100


def test_an_env_without_a_camera_or_an_expert_plays_its_plots():
    assert hylo_gym.play(COUNTER, episodes=1, video="v.mp4", size=64).plan.policy == "random"
    assert frames_of("v.mp4").shape[1:] == (64, 64, 3)


def test_a_replay_films_what_play_does():
    hylo_gym.play(REACH, episodes=2, video="played.mp4", split="train", size=64)
    hylo_gym.record(REACH, "expert", 2, out="r", num_envs=1)
    assert main(["replay", "r", "--video", "replayed.mp4", "--size", "64"]) == 0
    assert np.array_equal(frames_of("played.mp4"), frames_of("replayed.mp4"))


def test_an_evaluation_films_its_failures_first():
    def solves_odd(observations, *_):
        return np.round(observations * 100) % 2

    hylo_gym.evaluate(COUNTER, solves_odd, 6, video="videos", videos=4, num_envs=4)
    videos = sorted(Path("videos").iterdir())
    assert [(video.stem, len(frames_of(video))) for video in videos] == [
        ("01_failure_toy_count_0", 15),
        ("02_failure_toy_count_2", 15),
        ("03_failure_toy_count_4", 15),
        ("04_success_toy_count_1", 8),
    ]


def test_the_window_pauses_changes_camera_and_closes(monkeypatch):
    monkeypatch.setenv("DISPLAY", "none")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    shown, show = [], Window.show
    keys = {2: pygame.K_SPACE, 4: pygame.K_c, 6: pygame.K_SPACE, 8: pygame.K_ESCAPE}

    def press(self, frame):
        show(self, frame)
        shown.append(pygame.surfarray.array3d(pygame.display.get_surface()))
        if len(shown) in keys:
            pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=keys[len(shown)]))

    monkeypatch.setattr(Window, "show", press)
    assert not hylo_gym.play("hylo/PickCube-v0", size=96).episodes
    assert np.diff(shown, axis=0).any(axis=(1, 2, 3)).tolist() == [1, 0, 0, 1, 0, 1, 1]
    assert pygame.display.get_surface() is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("play", "Save a video, with --video"),
        ("play --video v.gif", "ends in .mp4"),
        ("play --video mine.mp4", "never overwritten"),
        ("play --video nowhere/v.mp4", "nowhere"),
        ("play --video v.mp4 --camera tpo", "Unknown camera"),
        ("eval --policy idle --video .", "has videos already"),
        ("eval --policy idle --video v.mp4", "name a folder"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_no_file(arguments, message, capsys, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    Path("mine.mp4").write_text("mine")
    assert main([*arguments.split(), REACH]) == 1
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_letters_beyond_ascii_are_drawn_and_not_boxes():
    pictures = {Plots(letter, 10).draw(64, "").tobytes() for letter in "éèЖЯ拿起\U0010fffd"}
    assert len(pictures) == 7  # no font has the last, so it is the box
