"""Depth, segmentation, calibration, new cameras, point clouds and visual randomisation."""

import gymnasium as gym
import numpy as np
import pytest

import hylo_gym
from hylo_core import ConfigError
from hylo_gym.wrappers import PointCloud
from tests.hylo_envs.sensing.scenes import everything, off_a_box, points_of
from tests.rollouts import assert_same

PICK = "hylo/PickCube-v1"
LOOKS = {
    "colours": 0.5,
    "textures": 1,
    "lights": 0.5,
    "camera_shift": 0.02,
    "camera_turn": 0.05,
    "camera_zoom": 0.1,
    "distractors": 4,
}
CAMERAS = {
    "front": everything(200, 240),
    "wrist": everything(60, 80),
    "side": everything(90, 90, pos=(0.5, 0.5, 0.3), look_at=(0.5, 0, 0), fovy=50),
    "held": everything(
        60,
        80,
        body="hand",
        pos=(0.06, 0, 0),
        quat=(0, 0, 1, 1),
        intrinsics=[[50, 0, 42], [0, 50, 27], [0, 0, 1]],
    ),
}


def assert_the_cube_is_where_it_is(cameras, **keywords):
    with gym.make(PICK, cameras=cameras, **keywords) as env:
        seen, cube = (
            env.reset(seed=1)[0],
            hylo_gym.describe(env).details.segment_names.index("cube"),
        )
        assert env.observation_space.contains(seen)
    for name in cameras:
        points = points_of(seen, name)[seen[f"{name}_segmentation"][..., 0] == cube]
        assert len(points) > 10, name
        assert off_a_box(points, seen["object_pos"], seen["object_quat"], 0.02).max() < 2e-4, name


@pytest.mark.parametrize("params", [{}, LOOKS], ids=["plain", "randomised"])
@pytest.mark.parametrize("renderer", ["batch", "opengl"])
def test_the_cubes_pixels_lie_on_its_faces(renderer, params):
    assert_the_cube_is_where_it_is(CAMERAS, renderer=renderer, params=params)


@pytest.mark.slow
def test_warps_renderer_gives_the_same_keys():
    cameras = {name: CAMERAS[name] for name in ("wrist", "side")}
    assert_the_cube_is_where_it_is(cameras, backend="warp", params=LOOKS)


def test_a_point_cloud_fuses_its_cameras_within_its_crop():
    crop = (0.3, -0.2, 0.003), (0.7, 0.2, 0.05)  # where only the cube is
    envs = PointCloud(gym.make_vec(PICK, 3, cameras=CAMERAS), 200, crop, colours=True)
    seen = envs.reset(seed=1)[0]
    assert envs.observation_space.contains(seen)
    for cloud, position, quat in zip(
        seen["point_cloud"], seen["object_pos"], seen["object_quat"], strict=True
    ):
        assert off_a_box(cloud[:, :3], position, quat, 0.02).max() < 2e-4
        assert np.ptp(cloud[:, :3], axis=0).min() > 0.03
        assert np.median(cloud[:, 3] - cloud[:, 5]) > 0.2  # it is red
    alone = PointCloud(gym.make(PICK, cameras=CAMERAS), 200, crop, colours=True).reset(seed=1)[0]
    assert_same(alone["point_cloud"], seen["point_cloud"][0])
    empty = PointCloud(gym.make(PICK, cameras=CAMERAS), 5, ((5, 5, 5), (6, 6, 6))).reset()[0]
    assert not empty["point_cloud"].any()


def test_sensors_are_only_what_a_real_robot_has():
    cameras = {"wrist": {"size": (8, 8), "calibration": True}}
    env = gym.make("hylo/StackCube-v1", cameras=cameras, obs_mode="sensors")
    of_the_arm = {"joint_pos", "joint_vel", "eef_pos", "eef_quat", "eef_vel", "gripper"}
    expected = of_the_arm | {"wrist", "wrist_intrinsics", "wrist_extrinsics"}
    assert set(env.reset()[0]) == set(env.observation_space) == expected
    assert (
        "left_gripper" in gym.make("hylo/HandOver-v0", obs_mode="sensors").observation_space.spaces
    )


@pytest.mark.parametrize("name", LOOKS)
def test_each_visual_param_changes_the_image_and_nothing_else(name):
    plain, varied = (
        gym.make_vec(PICK, 2, cameras={"front": (64, 64)}, params=params).reset(seed=0)[0]
        for params in ({}, {name: LOOKS[name]})
    )
    assert (plain.pop("front") != varied.pop("front")).any(axis=(1, 2, 3)).all()
    assert_same(plain, varied)


def test_looks_hold_in_a_snapshot_and_leave_nothing_behind():
    env = gym.make(PICK, cameras={"front": (32, 32)}, params=LOOKS)
    image, native = env.reset(seed=0)[0]["front"], env.unwrapped.native
    snapshot = native.snapshot()
    env.unwrapped.set_params(**dict.fromkeys(LOOKS, 0))
    assert_same(env.reset(seed=5)[0], gym.make(PICK, cameras={"front": (32, 32)}).reset(seed=5)[0])
    native.restore(snapshot)
    assert_same(native.render("front", width=32, height=32), image)


def test_it_all_passes_through_a_worker_and_a_recording():
    keywords = {
        "cameras": {"side": everything(16, 20, pos=(1, 0, 0.5), look_at=(0, 0, 0))},
        "params": LOOKS,
    }
    hylo_gym.record(PICK, "expert", 1, out="with.hylo", workers=1, **keywords)
    hylo_gym.record(PICK, "expert", 1, out="without.hylo", params=LOOKS)
    with (
        hylo_gym.Replay("with.hylo") as kept,
        hylo_gym.Replay("without.hylo", cameras=keywords["cameras"]) as drawn,
    ):
        for key, rows in drawn[0].observations.items():  # from states that are stored as float32
            assert np.isclose(rows, kept[0].observations[key], atol=1e-4).mean() > 0.999, key
        with gym.make(PICK, **keywords) as env:
            first = env.reset(options={"task": kept[0].task})[0]
        for key, rows in kept[0].observations.items():
            assert np.isclose(rows[0], first[key], atol=1e-4).mean() > 0.999, key


@pytest.mark.parametrize(
    ("id_", "camera", "message"),
    [
        (PICK, {"front": {"size": (8, 8), "dept": True}}, "dept"),
        (PICK, {"front": {"depth": True}}, "height, width"),
        (PICK, {"new": {"size": (8, 8)}}, "'new'.*front"),
        (PICK, {"new": {"size": (8, 8), "pos": (1, 0, 0)}}, "look_at or quat"),
        (PICK, {"new": {"size": (8, 8), "pos": (1, 0, 0), "look_at": (1, 0, 0)}}, "no direction"),
        (PICK, {"new": everything(8, 8, pos=(1, 0, 0), look_at=(0, 0, 0), body="paw")}, "paw"),
        (PICK, {"front": {"size": (8, 8), "intrinsics": np.ones((3, 3))}}, "fx, 0, cx"),
        ("hylo/PointReach-v0", {"top": everything(8, 8)}, "give no depth"),
    ],
)
def test_a_mistake_is_named(id_, camera, message):
    with pytest.raises(ConfigError, match=message):
        gym.make(id_, cameras=camera).reset()
