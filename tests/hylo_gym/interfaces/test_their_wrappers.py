"""Every wrapper of Gymnasium and of Stable-Baselines3 runs over our envs."""

from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers as single
from gymnasium.wrappers import vector
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from hylo_gym.sb3 import make_vec_env

POINT = "hylo/PointReach-v0"
SHOWN, CAMERA = {"render_mode": "rgb_array"}, {"cameras": {"top": (8, 8)}}
KEYED = {"obs_mode": "dict"}
# These wrap other kinds of env, or are no wrappers.
NOT_FOR_OUR_ENVS = {
    *("vector", "AtariPreprocessing", "JaxToNumpy", "JaxToTorch", "CloudpickleWrapper"),
    *("DummyVecEnv", "SubprocVecEnv", "VecEnv", "VecEnvWrapper", "StackedObservations"),
}
BOUNDED, IMAGE = "bounded", "image"  # what the observation must first be turned into
# For each that needs any: its arguments, the env's keywords, and the observation that it takes.
NEEDS = {
    "DelayObservation": ({"delay": 2}, {}),
    "DtypeObservation": ({"dtype": np.float64}, {}),
    "DiscretizeObservation": ({"bins": 3}, {}, BOUNDED),
    "FilterObservation": ({"filter_keys": ["pos"]}, KEYED),
    "FlattenObservation": ({}, KEYED),
    "FrameStackObservation": ({"stack_size": 2}, CAMERA),
    "GrayscaleObservation": ({}, CAMERA, IMAGE),
    "TransformObservation": ({"func": np.negative, "observation_space": None}, {}),
    "MaxAndSkipObservation": ({"skip": 2}, {}),
    "AddRenderObservation": ({}, SHOWN),
    "ResizeObservation": ({"shape": (4, 4)}, CAMERA, IMAGE),
    "ReshapeObservation": ({"shape": (7, 1)}, {}),
    "RescaleObservation": ({"min_obs": np.float32(0), "max_obs": np.float32(1)}, {}, BOUNDED),
    "DiscretizeAction": ({"bins": 3}, {}),
    "TransformAction": ({"func": np.negative, "action_space": None}, {}),
    "RescaleAction": ({"min_action": np.float32(0), "max_action": np.float32(1)}, {}),
    "StickyAction": ({"repeat_action_probability": 0.5}, {}),
    "RepeatAction": ({"num_repeats": 2}, {}),
    "ClipReward": ({"min_reward": -1.0}, {}),
    "TransformReward": ({"func": np.negative}, {}),
    "TimeLimit": ({"max_episode_steps": 2}, {}),
    "AddWhiteNoise": ({"probability_of_noise_per_pixel": 0.1}, SHOWN),
    "ObstructView": ({"obstructed_pixels_ratio": 0.1, "obstruction_width": 4}, SHOWN),
    "RenderCollection": ({}, SHOWN),
    "RecordVideo": ({"video_folder": "videos", "episode_trigger": lambda k: k == 0}, SHOWN),
    "HumanRendering": ({}, SHOWN),
    "ArrayConversion": ({"env_xp": np, "target_xp": torch}, {}),
    "VectorizeTransformObservation": ({"wrapper": single.FlattenObservation}, KEYED),
    "VectorizeTransformAction": ({"wrapper": single.ClipAction}, {}),
    "VectorizeTransformReward": ({"wrapper": single.ClipReward, "min_reward": -1.0}, {}),
    "VecExtractDictObs": ({"key": "pos"}, KEYED),
    "VecFrameStack": ({"n_stack": 2}, CAMERA),
    "VecTransposeImage": ({}, CAMERA),
    "VecVideoRecorder": (
        {"video_folder": "videos", "record_video_trigger": lambda step: step == 0},
        SHOWN,
    ),
}
CASES = [
    *(
        pytest.param(module, name, id=f"{module.__name__}.{name}")
        for module in (single, vector, vec_env)
        for name in module.__all__
        if name[0].isupper() and name not in NOT_FOR_OUR_ENVS
    ),
    pytest.param(single, Monitor, id="Monitor"),
]


def made(module, keywords, form=None):
    keywords = keywords | {"max_episode_steps": 3}
    if module is vec_env:
        return make_vec_env(POINT, 2, **keywords)
    env = gym.make(POINT, **keywords) if module is single else gym.make_vec(POINT, 2, **keywords)
    if form is None:
        return env
    space = (
        gym.spaces.Box(0, 255, (8, 8, 3), np.uint8)
        if form == IMAGE
        else gym.spaces.Box(-2, 2, (7,))
    )
    change = (lambda seen: seen["top"]) if form == IMAGE else np.copy
    if module is single:
        return single.TransformObservation(env, change, space)
    return vector.TransformObservation(env, change, single_observation_space=space)


@pytest.mark.filterwarnings("ignore:.*(already|Casting input|precision lowered|Monitor)")
@pytest.mark.filterwarnings("ignore:overflow encountered in cast")  # any float32 Box to float64
@pytest.mark.parametrize(("module", "name"), CASES)
def test_it_runs_through_the_end_of_an_episode(module, name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    arguments, *needs = NEEDS.get(name, ({}, {}))
    env = (getattr(module, name) if isinstance(name, str) else name)(
        made(module, *needs), **arguments
    )
    to_theirs = torch.as_tensor if name in ("ArrayConversion", "NumpyToTorch") else lambda x: x
    env.reset()
    endings = 0
    for _ in range(7):
        action = to_theirs(env.action_space.sample())
        observation, _, *flags, _ = env.step([action] * 2 if module is vec_env else action)
        endings += any(np.any(np.asarray(flag)) for flag in flags)
        if module is single and any(flags) and name != "Autoreset":
            env.reset()
        if "render_mode" in needs[0]:
            env.render()
    assert endings
    if module is not vec_env and to_theirs is not torch.as_tensor:
        assert observation in env.observation_space
    env.close()
    assert bool(list(Path().rglob("*.mp4"))) == ("Video" in str(name))


@pytest.mark.parametrize(
    "make",
    [
        partial(gym.make_vec, POINT, 2),
        partial(gym.make_vec, POINT, 2, autoreset_mode="SameStep"),
        partial(gym.make_vec, POINT, 2, "sync"),
    ],
)
def test_numpy_to_torch_gives_tensors_and_keeps_the_text(make):
    envs = vector.NumpyToTorch(make(max_episode_steps=1))
    observations, info = envs.reset(seed=0)
    assert info["instruction"].tolist() == ["Move to the goal."] * 2
    *_, truncated, info = envs.step(torch.zeros(2, 2))
    for values in (observations, truncated, info["success"], *info.get("final_obs", ())):
        assert isinstance(values, torch.Tensor)
    assert single.NumpyToTorch(gym.make(POINT)).reset()[1]["instruction"] == "Move to the goal."
