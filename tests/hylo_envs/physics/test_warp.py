"""`backend="warp"`, for real, on Warp's default device: without a GPU, its CPU."""

import copy

import gymnasium as gym
import mujoco
import mujoco_warp as mjw
import numpy as np
import pytest
import warp as wp

import hylo_gym
from benchmarks.same_work.gymnasiums import Ant
from hylo_core import ConfigError, SnapshotError
from hylo_envs.physics.warp import device
from hylo_envs.tasks.arm.pick_cube import PickCube
from hylo_envs.tasks.planar.planar_reach import PlanarReach
from hylo_gym.registry.entries import gym_spec
from tests.hylo_envs.tasks.arm.arms import IDS, PICK, VARIED
from tests.hylo_envs.tasks.arm.arms import REACH as ARM_REACH
from tests.rollouts import REACH, random_actions, task_of
from tests.test_docs import run_own_example
from tests.toys import ROCKET
from tests.verdicts import assert_conforms

pytestmark = pytest.mark.slow  # a new model compiles kernels


def both(id_, slots, **keywords):
    spec = gym_spec(id_)
    pair = [gym.make_vec(spec, slots, backend=name, **keywords) for name in ("cpu", "warp")]
    return pair, [envs.reset(seed=0)[0] for envs in pair]


@pytest.mark.parametrize("id_", [REACH, PICK])
def test_it_conforms(id_):
    assert_conforms(id_, backend="warp")


def test_it_conforms_in_the_mode_that_a_gpu_gets(monkeypatch):
    monkeypatch.setattr(device, "determinism", lambda: mjw.DeterminismType.ALL)
    test_it_conforms(PICK)


@pytest.mark.parametrize(
    ("id_", "params", "scale"),
    [(REACH, {}, 1), (ARM_REACH, {}, 0.3), (ARM_REACH, {"gains": [0.5, 2]}, 0.3)],
)
def test_a_task_without_contact_matches_the_default_through_resets(id_, params, scale):
    task = task_of(id_, params=params, max_steps=30).spec
    (cpu, warp), _ = both(id_, 16, task=task)
    for actions in scale * random_actions(id_, 100, 16):
        for expected, found in zip(cpu.step(actions)[:4], warp.step(actions)[:4], strict=True):
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(("id_", "params"), [*((id_, {}) for id_ in (REACH, *IDS)), (PICK, VARIED)])
def test_the_expert_does_as_well(id_, params):
    keywords = {"task": task_of(id_, params=params).spec, "episodes": 100}
    cpu, warp = (hylo_gym.evaluate(id_, "expert", backend=b, **keywords) for b in ("cpu", "warp"))
    assert warp.sim_errors == 0
    assert abs(warp.successes - cpu.successes) <= 3


def test_each_world_has_its_own_model_and_a_snapshot_brings_it_along():
    tasks = [task_of(PICK, seed, params={"size": size}) for seed, size in enumerate((0.7, 1.3))]
    batch, other = (hylo_gym.make_native(PICK, slots, backend="warp") for slots in (2, 1))
    batch.reset_batch(tasks)
    for _ in range(5):
        heights = batch.step_batch(np.zeros((2, 4))).observation.state["object_pos"][:, 2]
    assert heights == pytest.approx([0.014, 0.026], abs=3e-4)
    other.restore_batch(batch.snapshot_batch([1]))
    twin = copy.deepcopy(batch)
    for actions in random_actions(PICK, 10, 2):
        expected = batch.step_batch(actions).observation.state.flat
        assert np.array_equal(other.step_batch(actions[1:]).observation.state.flat, expected[1:])
        assert np.array_equal(twin.step_batch(actions).observation.state.flat, expected)
    with pytest.raises(SnapshotError):
        hylo_gym.make_native(PICK, 2).restore_batch(batch.snapshot_batch())


def test_a_divergence_is_a_sim_error_in_that_slot_every_time():
    (cpu, warp), (_, before) = both(ROCKET, 3)
    for step in range(5):  # an autoreset follows each
        actions = np.array([[0.1, 0], [0.1, 1], [0.1, 0]])
        expected, (seen, _, _, truncated, info) = cpu.step(actions), warp.step(actions)
        assert truncated.tolist() == [False, step % 2 == 0, False]
        assert ("diverged" in info["sim_error"][1]) == truncated[1]
        assert np.array_equal(seen[truncated], before[truncated])
        assert (before := seen) == pytest.approx(expected[0], abs=1e-5)


def test_a_huge_speed_is_a_divergence_too():
    (_, warp), _ = both(ROCKET, 2)
    warp.native.simulator.world.qvel[1] = 1e12
    assert warp.step(np.zeros((2, 2)))[3].tolist() == [False, True]


@pytest.mark.parametrize("size", ["njmax", "nconmax"])
def test_an_overflow_makes_room_and_ends_no_episode(size):
    class Cramped(PickCube):
        def build_model(self):
            setattr(self.scene, size, {"njmax": 8, "nconmax": 2}[size])
            return super().build_model()

    (_, cramped), _ = both(Cramped, 2)
    (_, roomy), _ = both(PickCube, 2)
    for _ in range(3):
        observations, *_, info = cramped.step(np.zeros((2, 4)))
        assert not any(info["sim_error"])
        np.testing.assert_allclose(observations, roomy.step(np.zeros((2, 4)))[0], atol=1e-4)


def test_forces_and_a_floating_base_match_the_default():
    class Landed(Ant):
        def start(self, slots, params, random):
            self.physics.qpos[slots, 2] = 0.55
            self.physics.qpos[slots, 8::2] = 1, -1, -1, 1

    pair, _ = both(Landed, 1)
    cpu, warp = ([envs.step(np.zeros((1, 8)))[0] for _ in range(3)][-1] for envs in pair)
    assert np.abs(cpu[0, 27:]).max() == 1
    assert warp == pytest.approx(cpu, abs=0.01)


def test_a_step_is_one_copy_each_way_and_one_graph_even_with_resets(monkeypatch):
    (_, warp), _ = both(REACH, 8, max_episode_steps=2, autoreset_mode="SameStep")
    warp.step(np.zeros((8, 2)))
    calls = []
    for name in ("copy", "capture_launch", "launch"):
        real = getattr(wp, name)
        monkeypatch.setattr(wp, name, lambda *a, n=name, f=real, **k: (calls.append(n), f(*a, **k)))
    for _ in range(3):
        warp.step(np.zeros((8, 2)))
    assert calls == ["copy", "capture_launch", "copy"] * 3


@pytest.mark.parametrize(
    ("id_", "camera", "params"), [(REACH, "top", {}), (PICK, "wrist", {"size": [0.7, 1.3]})]
)
def test_its_cameras_see_what_opengl_does(id_, camera, params):
    task = task_of(id_, params=params).spec
    pair, first = both(id_, 5, task=task, cameras={camera: (48, 64)})
    mask = {"reset_mask": np.array([1, 0, 1, 1, 0], bool)}
    for cpu, warp in (first, [envs.reset(options=mask)[0] for envs in pair]):
        # Each slot's frame against each of the other back end's.
        gaps = np.abs(cpu[camera][:, None] - warp[camera].astype(int)).mean(axis=(2, 3, 4))
        assert gaps.argmin(axis=1).tolist() == [0, 1, 2, 3, 4]
        # Only edges and what is transparent differ by much.
        assert np.quantile(np.abs(cpu[camera] - warp[camera].astype(int)), 0.8) <= 3


def reading(field):
    return lambda task: (PlanarReach.setup(task), task.physics.data(field))


def varying(field, factor):
    class Varying(PlanarReach):
        def derive(self, slots):
            self.physics.vary(field)[-1] = getattr(self.physics.model, field) * factor

    return Varying


@pytest.mark.parametrize("field", ["cam_pos", "cam_fovy", "geom_rgba"])
def test_a_slot_is_drawn_with_its_own_model(field):
    _, (plain, _) = both(REACH, 2, cameras={"top": (64, 64)})
    _, varied = both(varying(field, 0.6), 2, cameras={"top": (64, 64)})
    cpu, warp = (each["top"].astype(int) for each in varied)
    assert np.abs(warp - cpu)[1].mean() < np.abs(warp - plain["top"])[1].mean() - 1
    assert np.abs(warp - cpu)[0].mean() < 2


def test_what_it_cannot_run_is_refused_by_name():
    class Pgs(PickCube):
        def build_model(self):
            model = super().build_model()
            model.opt.solver = mujoco.mjtSolver.mjSOL_PGS
            return model

    with pytest.raises(ConfigError, match="can't run this model"):
        both(Pgs, 1)[0][1].step(np.zeros((1, 4)))
    with pytest.raises(ConfigError, match=r"share the model's opt\.gravity"):
        both(REACH, 1)[0][1].native.simulator.world.vary("opt.gravity")
    with pytest.raises(ConfigError, match="on a mocap body"):
        both(varying("geom_pos", 2), 1)
    for field in ("site_xmat", "body_awake"):
        counting = type("Reads", (PlanarReach,), {"setup": reading(field)})
        with pytest.raises(ConfigError, match=f"has no {field}"):
            both(counting, 1)[0][1].step(np.zeros((1, 2)))
    for id_, backend in (("hylo/PointReach-v0", "warp"), (REACH, "wrap")):
        with pytest.raises(ConfigError, match="Unknown backend"):
            gym.make(id_, backend=backend)


def test_the_documented_batch_starts_as_on_the_default_back_end():
    starts = run_own_example("warp.md").envs.reset(seed=0)[0]
    assert starts.shape[0] == 4096
    np.testing.assert_allclose(starts[:4], gym.make_vec(PICK, 4).reset(seed=0)[0], atol=1e-6)
