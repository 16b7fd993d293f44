"""Other simulators' depth, segmentation and calibration are in our conventions."""

import json

import gymnasium as gym
import numpy as np
import pytest

from tests.hylo_envs.sensing.scenes import everything, off_a_box, points_of

pytestmark = pytest.mark.upstream


@pytest.mark.parametrize(
    ("id_", "cameras", "body", "keys", "halves"),
    [
        (
            "hylo/Robosuite-Lift-v0",
            ("agentview", "robot0_eye_in_hand"),
            "cube_main",
            "object",
            (0.02, 0.022),
        ),
        (
            "hylo/ManiSkill-StackCube-v0",
            ("base_camera", "hand_camera"),
            "cubeA",
            "cubeA",
            (0.02, 0.02),
        ),
    ],
)
def test_a_cubes_pixels_lie_on_its_faces(id_, cameras, body, keys, halves):
    with gym.make(id_, cameras=dict.fromkeys(cameras, everything(192, 256))) as env:
        seen, info = env.reset(seed=0)
        truth = env.unwrapped.native.privileged_state()
        assert env.observation_space.contains(seen)
    cube = json.loads(info["segment_names"]).index(body)
    for name in cameras:
        points = points_of(seen, name)[seen[f"{name}_segmentation"][..., 0] == cube]
        assert len(points) > 30, name
        # robosuite draws each side's length from a range, so take its middle.
        off = off_a_box(points, truth[f"{keys}_pos"], truth[f"{keys}_quat"], np.mean(halves))
        assert off.max() < 0.002, name
