import copy
import gc
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np
import psutil
import pytest

import hylo_core as hylo
import hylo_gym
from tests.rollouts import REACH, assert_same, play, random_actions, task_of
from tests.toys import ROCKET, Rocket

TOP = {"top": (48, 64)}


class Filmed(Rocket):
    """A red marker lies above and to the left of the `front` camera's axis."""

    cameras = ("front", "far", "forgotten")

    def build_model(self):
        return mujoco.MjModel.from_xml_string("""
            <mujoco>
              <option timestep="0.01" gravity="0 0 0"><flag contact="disable"/></option>
              <visual><quality shadowsize="256"/></visual>
              <worldbody>
                <light pos="1 1 4"/>
                <camera name="front" pos="0 0 4"/>
                <camera name="far" pos="90 0 4" euler="60 0 0"/>
                <geom pos="-1 1 0" size="0.2" rgba="1 0 0 1"/>
                <geom type="plane" pos="0 0 -1" size="0 0 1"/>
                <body><joint name="rail" type="slide"/><geom size="0.1"/></body>
              </worldbody>
              <actuator><motor joint="rail"/><motor joint="rail"/></actuator>
            </mujoco>""")


def started(name, size=None, seed=7, **keywords):
    env, task = hylo_gym.make_native(name, size, **keywords), task_of(name, seed)
    env.reset(task) if size is None else env.reset_batch([task] * size)
    return env


def frame(env, camera="top", width=64, height=48):
    return env.render(camera, width=width, height=height)


def red(image):
    return np.argwhere(image[..., 0] > 60 + image[..., 1:].max(axis=-1).astype(int))


def test_cameras_are_in_the_spec_and_in_observations_unless_declined():
    batch = hylo_gym.make_native(REACH, 3, cameras={"top": [48, 64]})
    assert batch.spec().observation.cameras == {"top": (48, 64, 3)}
    assert batch.details().camera_names == ("top",)
    batch.reset_batch([task_of(REACH)] * 3)
    fresh = batch.reset_batch([task_of(REACH, 1), task_of(REACH, 2)], [2, 0]).images["top"]
    assert_same(fresh, batch.render_batch("top", width=64, height=48)[[2, 0]])
    moved = batch.step_batch(np.ones((3, 2))).observation.images["top"]
    assert_same(moved, batch.render_batch("top", width=64, height=48))
    assert (moved[2] != fresh[0]).any()
    assert batch.step_batch(np.ones((3, 2)), images=False).observation.images == {}


@pytest.mark.parametrize(
    ("cameras", "message"),
    [
        ({"tpo": (8, 8)}, "Did you mean 'top'"),
        (["top"], r"as in \{'top': \(64, 64\)\}"),
        ({"top": 64}, r"\(height, width\)"),
        ({"top": (8, 8, 3)}, r"\(height, width\)"),
        ({"top": (0, 8)}, "height .* from 1 to 4096"),
        ({"top": (8, 4097)}, "width .* from 1 to 4096"),
    ],
)
def test_a_bad_cameras_keyword_is_refused(cameras, message):
    with pytest.raises(hylo.ConfigError, match=message):
        hylo_gym.make_native(REACH, cameras=cameras)


def test_a_task_that_cannot_draw_what_it_is_asked_says_why():
    class Sideways(Filmed):
        def render(self, camera, width, height, slots):
            return np.zeros((len(slots), width, height, 3), np.uint8)

    with pytest.raises(hylo.CapabilityError, match="render"):
        frame(started(ROCKET))
    with pytest.raises(hylo.ConfigError, match='add <camera name="forgotten"/>'):
        frame(started(Filmed), "forgotten")
    with pytest.raises(hylo.EnvironmentFault, match=r"Sideways.render\(\) gave"):
        frame(started(Sideways), "front")


@pytest.mark.parametrize(("width", "height"), [(64, 64), (101, 67), (1000, 700)])
def test_frames_are_upright_and_not_mirrored(width, height):
    marker = red(frame(started(Filmed), "front", width, height))
    offset = height / 2 / (4 * np.tan(np.pi / 8))
    assert marker.mean(axis=0) == pytest.approx([height / 2 - offset, width / 2 - offset], abs=3)


def test_a_frame_depends_on_the_state_alone():
    actions, env = random_actions(REACH, 10), started(REACH)
    play(env, actions)
    expected = frame(env)
    for size in (3, 300):  # a large batch keeps no MjData for its slots
        used = started(REACH, size, seed=1)
        for width, height in ((4096, 8), (1, 1), (8, 4096), (700, 500)):
            used.render_batch("top", width=width, height=height, env_ids=[2])
        used.reset_batch([task_of(REACH)], [2])
        for action in actions:
            used.step_batch(np.tile(action, (size, 1)))
        used.restore_batch([env.snapshot()], [0])
        frames = used.render_batch("top", width=64, height=48, env_ids=[1, 2, 0])
        assert [(image == expected).all() for image in frames] == [False, True, True]
    assert_same(frame(copy.deepcopy(env)), expected)


def test_no_other_camera_or_model_leaves_a_trace():
    env, reach = started(Filmed), started(REACH)
    first, other = frame(env, "front"), frame(reach)
    frame(env, "far")
    assert_same(frame(env, "front"), first)
    env.close()
    assert_same(frame(reach), other)


def test_a_slot_is_drawn_with_its_own_model_fields():
    batch = started(Filmed, 3)
    before = batch.render_batch("front", width=64, height=64)
    batch.simulator.world.vary("geom_size")[1, 0] *= 2
    after = batch.render_batch("front", width=64, height=64)
    assert len(red(after[1])) > 3 * len(red(before[1]))
    assert_same(after[::2], before[::2])


def test_rendering_changes_no_physics():
    filmed, plain = started(REACH, cameras=TOP), started(REACH)
    for env in (filmed, plain):
        play(env, random_actions(REACH, 20))
    assert filmed.snapshot() == plain.snapshot()


def test_envs_render_from_several_threads_at_once():
    def film(seed):
        with started(REACH, seed=seed, cameras={"top": (40 + seed, 64)}) as env:
            return play(env, random_actions(REACH, 20))

    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(film, range(4))), list(map(film, range(4))))


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "dropped"])
def test_making_and_rendering_many_envs_leaks_nothing(closed):
    def usage(cycles):
        for _ in range(cycles):
            env = started(REACH)
            frame(env, width=256, height=256)
            if closed:
                env.close()
        del env
        gc.collect()
        process = psutil.Process()
        return process.memory_info().rss, process.num_threads(), len(process.open_files())

    (memory, threads, files), after = usage(10), usage(50)
    assert after[0] - memory < 20e6
    assert after[1] <= threads
    assert after[2] <= files
