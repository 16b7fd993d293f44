"""The batch renderer draws what MuJoCo's OpenGL does, with no OpenGL."""

import multiprocessing
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage

import hylo_gym
from hylo_core import ConfigError
from tests.hylo_envs.sensing.scenes import StillLife, everything
from tests.rollouts import POSIX, assert_same

PICK = "hylo/PickCube-v1"
LOOKS = {"colours": 1, "textures": 0.7, "lights": 1, "camera_turn": 0.1, "distractors": [2, 8]}
OFF_CENTRE = [[150, 0, 70], [0, 130, 50], [0, 0, 1]]
SENSOR = 'resolution="160 120" sensorsize=".004 .003" focal=".004 .0035" principal=".0003 -.0002"'


def first_sight(id_, slots=3, **keywords):
    if id_ is StillLife:
        hylo_gym.register(StillLife.name, StillLife, ids=[id_ := "test/StillLife-v0"])
    envs = gym.make_vec(id_, slots, **keywords)
    seen = envs.reset(seed=0)[0]
    envs.close()
    return seen


@pytest.mark.parametrize(
    ("id_", "name", "camera", "keywords"),
    [
        (PICK, "front", {}, {}),
        (PICK, "wrist", {}, {"params": {"size": [0.7, 1.3]}}),
        (PICK, "front", {}, {"params": LOOKS}),
        (PICK, "new", {"pos": (1, 0.4, 0.5), "look_at": (0.5, 0, 0), "intrinsics": OFF_CENTRE}, {}),
        ("hylo/PlanarReach-v0", "top", {}, {}),
        (StillLife, "eye", {}, {}),
        (StillLife, "eye", {}, {"light": 'type="directional"', "lens": SENSOR}),
        (StillLife, "eye", {}, {"light": 'castshadow="false" attenuation="0.5 0.2 0.1"'}),
    ],
)
def test_it_agrees_with_opengl_away_from_edges(id_, name, camera, keywords):
    cameras = {name: everything(120, 160, **camera)}
    ours, theirs = (
        first_sight(id_, cameras=cameras, renderer=each, **keywords) for each in ("batch", "opengl")
    )
    bodies, depth = theirs[f"{name}_segmentation"], theirs[f"{name}_depth"]
    near = (1, 3, 3, 1)
    is_inside = ndimage.maximum_filter(bodies, near) == ndimage.minimum_filter(bodies, near)
    bends = np.abs(ndimage.laplace(depth, axes=(1, 2)))  # two shapes of one body have an edge too
    is_inside &= ndimage.maximum_filter(bends, near) < 0.01
    assert (ours[f"{name}_segmentation"] == bodies).mean() > 0.999
    assert np.abs(ours[f"{name}_depth"] - depth)[is_inside].max() < 0.001
    errors = np.abs(ours[name].astype(int) - theirs[name]).mean(axis=3, keepdims=True)
    assert errors.mean() < 3
    for body in np.unique(bodies[is_inside]):  # so that a small one can't hide in the average
        assert errors[is_inside & (bodies == body)].mean() < 12, body


def test_a_slot_has_the_same_bytes_alone_and_at_any_thread_count():
    keywords = {"cameras": {"front": everything(40, 48)}, "params": LOOKS}
    one, three = (first_sight(PICK, 70, threads=threads, **keywords) for threads in (1, 3))
    assert_same(one, three)
    with gym.make(PICK, **keywords) as env:
        assert_same(env.reset(seed=69)[0], {key: rows[69] for key, rows in one.items()})


def see_in_a_child(queue):
    queue.put(first_sight(PICK, cameras={"front": (32, 32)}, threads=2))


@POSIX
@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_draws_after_a_fork():
    expected, context = (
        first_sight(PICK, cameras={"front": (32, 32)}, threads=2),
        multiprocessing.get_context("fork"),
    )
    child = context.Process(target=see_in_a_child, args=(queue := context.Queue(),))
    child.start()
    assert_same(queue.get(timeout=60), expected)
    child.join()


def test_a_camera_env_runs_where_opengl_cannot_start():
    script = f"""
import gymnasium as gym, hylo_gym
print(gym.make({PICK!r}, cameras={{"front": (32, 32)}}).reset()[0]["front"].std() > 10)
gym.make({PICK!r}, cameras={{"front": (32, 32)}}, renderer="opengl").reset()
"""
    without = os.environ | {"MUJOCO_GL": "disable"}
    ran = subprocess.run(
        [sys.executable, "-c", script], env=without, capture_output=True, text=True
    )
    assert ran.stdout == "True\n"
    assert "Rendering needs OpenGL" in ran.stderr


def test_what_it_cannot_draw_is_refused_by_name():
    with pytest.raises(ConfigError, match=r"reflectance.*opengl"):
        first_sight(StillLife, cameras={"eye": (8, 8)}, renderer="batch", floor='reflectance=".3"')
