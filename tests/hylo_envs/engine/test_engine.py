import gc
import multiprocessing
import sys
import weakref

import mujoco
import numpy as np
import psutil
import pytest

import hylo_core as hylo
import hylo_gym
from hylo_core import TaskArray
from hylo_envs.engine.randomness import Random
from hylo_envs.physics.cpu import CpuPhysics
from hylo_envs.tasks.mujoco_task import MujocoTask
from hylo_gym.envs import Task
from tests.rollouts import BUILTIN_NAMES, REACH, assert_same, flat, play, random_actions, task_of
from tests.toys import ROCKET, Rocket


def started(name, size, **keywords):
    batch = hylo_gym.make_native(name, size, **keywords)
    batch.reset_batch(TaskArray.from_split(hylo_gym.tasks(name)[0], "train", size))
    return batch


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_spec_builds_no_simulation(name, monkeypatch):
    monkeypatch.setattr(MujocoTask, "open", None)
    monkeypatch.setattr(mujoco, "MjModel", None)
    assert hylo_gym.make_native(name, 64).spec().capabilities.batch_size == 64


@pytest.mark.parametrize("threads", [1, 2])
def test_divergence_ends_that_slot_alone_every_time(threads, tmp_path):
    batch, calm = started(ROCKET, 3, threads=threads), started(ROCKET, 3)
    gentle, violent = np.full((3, 2), [0.1, 0.0]), np.array([[0.1, 0], [0.1, 1], [0.1, 0]])
    for _ in range(2):
        before, undisturbed = batch.step_batch(gentle), calm.step_batch(gentle)
        assert_same(before, undisturbed)
        result, undisturbed = batch.step_batch(violent), calm.step_batch(gentle)
        assert result.truncated.tolist() == [False, True, False]
        assert [*result.success, *result.terminated] == [False] * 6
        assert "BADQACC" in result.info["sim_error"][1]
        assert_same(result.observation.state.flat[1], before.observation.state.flat[1])
        assert_same(result.observation.state.flat[::2], undisturbed.observation.state.flat[::2])
        for envs in (batch, calm):
            envs.reset_batch([task_of(ROCKET)], [1])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("velocity", [1e9, 1e12, np.inf, np.nan])
def test_a_wild_velocity_is_a_sim_error_twice_in_a_row(velocity):
    env = hylo_gym.make_native(REACH)
    for _ in range(2):
        first = env.reset(task_of(REACH))
        env.batch.simulator.world.qvel[:] = velocity
        result = env.step(hylo.Action(data=[0.0, 0.0]))
        assert (result.truncated, result.success, result.reward) == (True, False, 0.0)
        assert "diverged" in result.info["sim_error"]
        assert np.isfinite(result.info["distance"])
        assert_same(flat(result.observation), flat(first))


def test_a_failure_terminates_with_its_reason():
    env = hylo_gym.make_native(ROCKET)
    env.reset(task_of(ROCKET))
    last = play(env, [[-1.0, 0.0]] * 100)[-1]
    assert (last["terminated"], last["success"], last["info"]["fail_reason"]) == (1, 0, "fell")


def test_no_episode_starts_solved_or_failed():
    positions = started(ROCKET, 1000).observe().state["pos"]  # a third of the draws are
    assert 0.99 < abs(positions).max() <= 1


def test_a_task_that_always_starts_solved_is_an_error():
    class Solved(Rocket):
        def start(self, slots, params, random):
            self.physics.qpos[slots] = 2

    with pytest.raises(hylo.EnvironmentFault, match="before its first step"):
        started(Solved, 1)


def test_slots_run_different_tasks_with_their_own_weights_and_horizons():
    params = {"target": [0.3, 0.1], "reward_weights": {"distance": 0, "time": -2}}
    tasks = [task_of(REACH), task_of(REACH, params=params, max_steps=1, instruction="Own.")]
    batch = hylo_gym.make_native(REACH, 2)
    batch.reset_batch(tasks)
    result = batch.step_batch(np.zeros((2, 2)))
    assert result.reward.tolist() == pytest.approx([-0.01, -2])
    assert result.truncated.tolist() == [False, True]
    assert result.observation.state["target_pos"][1].tolist() == [0.3, 0.1]
    assert result.observation.instruction.tolist() == [tasks[0].spec.instruction, "Own."]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"params": {"targt": [0, 0]}}, "'targt'. Did you mean 'target'"),
        ({"params": {"target": [0]}}, "target"),
        ({"params": {"target": [0, float("nan")]}}, "finite"),
        ({"params": {"reward_weights": {"tim": 1}}}, "'tim'. Did you mean 'time'"),
        ({"init": hylo.SnapshotInit(uri="s3://x")}, "init kind 'snapshot'"),
        ({"init": hylo.InitStateRef(uri="x", count=1)}, "init kind 'state_ref'"),
        ({"success": hylo.Predicate(kind="expr", expr="(On a b)")}, "kind 'expr'"),
        ({"success": hylo.Predicate(kind="builtin", name="lifted")}, "rule 'lifted'"),
    ],
)
def test_what_a_task_cannot_honour_is_refused_by_name(changes, message):
    batch = started(REACH, 2)
    before = batch.snapshot_batch()
    with pytest.raises(hylo.TaskError, match=message):
        batch.reset_batch([task_of(REACH), task_of(REACH, **changes)])
    assert batch.snapshot_batch() == before


def test_a_method_that_contradicts_the_declarations_is_named():
    class Wrong(Rocket):
        def observe(self):
            return {"pos": self.physics.qpos[:, 0], "wind": self.physics.qvel}

    with pytest.raises(hylo.EnvironmentFault, match=r"Wrong.observe\(\) gave \[\('pos', \(2,\)\)"):
        started(Wrong, 2)


def test_draws_have_the_right_distributions_and_are_independent():
    random = Random(np.arange(20_000, dtype=np.uint64))
    draws = np.column_stack([random.uniform(2, 4, size=9), random.normal(size=2)])
    assert draws.mean(axis=0) == pytest.approx([3] * 9 + [0] * 2, abs=0.03)
    assert draws.std(axis=0) == pytest.approx([3**-0.5] * 9 + [1] * 2, abs=0.02)
    assert np.corrcoef(draws.T) == pytest.approx(np.eye(11), abs=0.03)


@pytest.mark.skipif(sys.platform != "linux", reason="fork is the default on Linux only")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_a_threaded_batch_used_after_fork_raises_and_does_not_hang():
    batch = started(REACH, 4, threads=2)

    def use_it():
        with pytest.raises(hylo.EnvironmentFault, match="fork"):
            batch.step_batch(random_actions(REACH, 4))
        batch.close()

    child = multiprocessing.get_context("fork").Process(target=use_it, daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "act",
    [
        lambda task, actions: setattr(task.physics, "ctrl", actions),
        lambda task, actions: setattr(task, "burnt", task.burnt + 1),
    ],
)
def test_replacing_an_array_that_the_engine_holds_is_refused(act):
    batch = started(type("Slip", (Rocket,), {"act": act}), 2)
    with pytest.raises(hylo.ConfigError, match=r"\[:\] ="):
        batch.step_batch(np.zeros((2, 2)))


@pytest.mark.parametrize(
    "slip", [{"name": None}, {"state": {"pos": 1}}, {"reward_terms": {"fuel": -1.0}}]
)
def test_a_wrong_declaration_is_named(slip):
    with pytest.raises(hylo.ConfigError, match=next(iter(slip))):
        hylo_gym.make_native(type("Slip", (Rocket,), slip))


def test_a_task_with_success_must_judge_it():
    with pytest.raises(hylo.ConfigError, match="must define evaluate"):
        hylo_gym.make_native(type("Slip", (Rocket,), {"evaluate": Task.evaluate}))


@pytest.mark.parametrize("slots", [1, 300])
def test_forces_describe_the_same_instant_as_the_state(slots):
    def setup(task):
        Rocket.setup(task)
        task.acceleration = task.physics.data("qacc")

    batch = started(type("Sensing", (Rocket,), {"setup": setup}), slots)
    thrust = np.linspace(0.1, 1, slots)
    batch.step_batch(np.c_[thrust, 0 * thrust])
    assert batch.simulator.task.acceleration[:, 0] == pytest.approx(thrust / 0.1)


@pytest.mark.parametrize(
    ("field", "message"), [("xpos", "in the task's setup"), ("cfrc_ext", "a <force> sensor")]
)
def test_a_field_that_would_hold_leftovers_is_refused(field, message):
    with pytest.raises(hylo.ConfigError, match=message):
        started(Rocket, 1).simulator.world.data(field)


def test_drawing_until_accepted_depends_on_no_other_row():
    def draws(keys):
        random = Random(np.array(keys, np.uint64))
        return np.c_[random.until(Random.uniform, lambda rows: rows > 0.9), random.uniform()]

    together = draws(range(50))
    assert together[:, 0].min() > 0.9
    assert np.array_equal(together, np.vstack([draws([key]) for key in range(50)]))
    with pytest.raises(hylo.ConfigError, match="one flag for each row"):
        Random(np.zeros(1, np.uint64)).until(Random.uniform, lambda rows: True)
    with pytest.raises(hylo.ConfigError, match="nothing was accepted"):
        Random(np.zeros(1, np.uint64)).until(Random.uniform, lambda rows: rows > 1)


def test_a_task_whose_reward_is_always_nan_does_not_conform():
    broken = type("Broken", (Rocket,), {"reward": lambda *_: {"fuel": np.nan}})
    assert hylo.conformance.check(broken)["sim_errors"].status == "failed"


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_a_dropped_batch_is_freed_at_once(name):
    batch = hylo_gym.make_native(name, 2)
    batch.reset_batch([task_of(name)] * 2)
    task = weakref.ref(batch.simulator.task)
    gc.disable()
    del batch
    is_freed = task() is None
    gc.enable()
    assert is_freed


def test_a_model_with_the_default_arena_reserves_little_address_space():
    model, before = mujoco.MjModel.from_xml_string("<mujoco/>"), psutil.Process().memory_info().vms
    physics = CpuPhysics(model, 256, substeps=1, threads=1)
    assert 256 * model.narena > 3e9
    assert psutil.Process().memory_info().vms - before < 0.6e9
    physics.close()


def test_bounds_without_a_size_are_for_the_columns():
    for slots in (1, 2, 3):
        drawn = Random(np.arange(slots, dtype=np.uint64)).uniform((0, 10), (1, 11))
        assert drawn.astype(int).tolist() == [[0, 10]] * slots
    with pytest.raises(hylo.ConfigError, match="Give size=2"):
        Random(np.arange(2, dtype=np.uint64)).uniform(np.array([0, 10]), 11)


class Braked(Rocket):
    """A brake that acts on each substep, and a record of how far each control step got."""

    def setup(self):
        super().setup()
        self.furthest = self.array("furthest")

    def act(self, actions):
        super().act(actions)
        self.thrust = actions[:, 0]

    def before_substep(self):
        self.physics.ctrl[:, 0] = self.thrust - 3 * self.physics.qvel[:, 0]

    def after_physics(self):
        np.maximum(self.furthest, self.physics.qpos[:, 0] + 2, out=self.furthest)


def test_the_hooks_run_on_each_substep_and_after_the_step_in_the_slots_that_move():
    batch = hylo_gym.make_native(Braked, 3)
    start = batch.reset_batch(hylo.TaskArray.from_split(Braked.tasks[0], "train", 3))
    task = batch.simulator.task
    data = mujoco.MjData(task.physics.model)
    data.qpos = start.state["pos"][0]
    for _ in range(2):
        data.ctrl[0] = 0.5 - 3 * data.qvel[0]
        mujoco.mj_step(task.physics.model, data)
    result = batch.step_batch(np.array([[0.5, 0], [0.5, 1], [0.5, 0]]), env_ids=[0, 1])
    assert result.observation.state["pos"][0] == data.qpos
    assert (task.furthest[0], task.furthest[2]) == (data.qpos[0] + 2, 0)
    assert [bool(error) for error in result.info["sim_error"]] == [False, True, False]
