"""The kit passes sound environments, and catches one that is broken for each rule."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest

import hylo_gym
from hylo_core import (
    ActionSemantics,
    BoxSpace,
    ConfigError,
    EnvCapabilities,
    EnvDetails,
    EnvSpec,
    MissingDependencyError,
    Observation,
    ObservationSpec,
    StepResult,
    TaskError,
    TaskInstance,
    TaskSpec,
    lift,
)
from hylo_core.conformance import RULES, ConformanceCase, check
from tests import toys


class Cart:
    """A plain Environment that keeps every rule by itself. It succeeds past x = 3."""

    tasks = (TaskSpec(id="toy/cart", version="1", instruction="Go east.", max_steps=60),)
    labels, declared = ("x", "y"), {}

    def spec(self):
        semantics = ActionSemantics(control_mode="planar_vel", dim_labels=self.labels)
        declared = {"snapshot": True, "render": True, "privileged_state": True, **self.declared}
        return EnvSpec(
            name="toy.cart",
            version="1",
            observation=ObservationSpec(state={"pos": (2,)}, has_instruction=False),
            action=BoxSpace.unit(2, semantics),
            control_hz=10,
            capabilities=EnvCapabilities(**declared),
        )

    def details(self):
        return EnvDetails(privileged={"left": ()}, camera_names=("top",))

    def reset(self, task):
        self.pos, self.left = self.start(task), task.spec.max_steps
        return self.observe()

    def start(self, task):
        return np.random.default_rng(task.seed).uniform(-1, 0, 2)

    def observe(self):
        return Observation(state={"pos": self.pos})

    def move(self, action):
        return 0.1 * action

    def step(self, action):
        self.pos, self.left = self.pos + self.move(action.data), self.left - 1
        result = self.judge() if np.isfinite(self.pos).all() else self.diverged()
        return StepResult(**{"observation": self.observe(), "reward": 0.0, **result})

    def judge(self):
        there = self.pos[0] > 3
        return {"success": there, "terminated": there, "truncated": self.left == 0}

    def diverged(self):
        self.pos = np.zeros(2)
        return {"terminated": False, "truncated": True, "info": {"sim_error": "NaN"}}

    def snapshot(self):
        return json.dumps([self.pos.tolist(), self.left]).encode()

    def restore(self, blob):
        pos, self.left = json.loads(blob)
        self.pos = np.array(pos)

    def privileged_state(self):
        return {"left": self.left}

    def render(self, camera, *, width, height):
        return np.zeros((height, width, 3), np.uint8)

    def close(self):
        pass


class Carts:
    """A plain BatchedEnvironment, whose methods a test can replace."""

    tasks = Cart.tasks

    def __init__(self, batch_size):
        self.batch = lift([Cart() for _ in range(batch_size)])
        for name in dir(self.batch):
            if not name.startswith("_") and name != "tasks" and not hasattr(self, name):
                setattr(self, name, getattr(self.batch, name))


def poison(env):
    for cart in env.simulator.envs if isinstance(env, Carts) else [env]:
        cart.pos = np.full(2, np.nan)


HELP = {
    "policy": lambda observations, starts, instructions: np.array([[1.0, 0.0]]),
    "diverge": poison,
    "effects": {"x": ("pos", 0), "y": ("pos", 1)},
}
BROKEN = []


def breaks(*rules):
    def note(factory):
        BROKEN.append(pytest.param(factory, set(rules), id=factory.__name__))
        return factory

    return note


def having(report, status):
    return {finding.rule for finding in report.findings if finding.status == status}


@breaks("cheap_spec")
class ResetsInItsConstructor(Cart):
    def __init__(self):
        self.reset(TaskInstance(spec=self.tasks[0], seed=0))


@breaks("cheap_spec")
class SlowSpec(Cart):
    def spec(self):
        time.sleep(0.06)
        return super().spec()


@breaks("same_start", "used_against_new")
class IgnoresTheSeed(Cart):
    def start(self, task):
        return np.random.default_rng().uniform(-1, 0, 2)


@breaks("success")
class SaysOnlyDone(Cart):
    def judge(self):
        return {**super().judge(), "success": None}


@breaks("success")
class SucceedsWhenTimeIsUp(Cart):
    def judge(self):
        return {**super().judge(), "success": self.pos[0] > 3 or self.left == 0}


@breaks("horizon")
class TerminatesWhenTimeIsUp(Cart):
    def judge(self):
        result = super().judge()
        return {**result, "terminated": result["success"] or result["truncated"]}


@breaks("sim_errors")
class RestartsSilently(Cart):
    def diverged(self):
        self.pos = np.zeros(2)
        return self.judge()


@breaks("sim_errors")
class ReturnsNan(Cart):
    def diverged(self):
        return {**super().diverged(), "reward": np.nan}


@breaks("sim_errors")
class CarriesOnAfterAnError(Cart):
    def diverged(self):
        return {**super().diverged(), "truncated": False}


@breaks("snapshot")
class SavesSinglePrecision(Cart):
    def snapshot(self):
        return json.dumps([self.pos.astype(np.float32).tolist(), self.left]).encode()


@breaks("snapshot")
class ForgetsItsStepCount(Cart):
    def restore(self, blob):
        self.pos = np.array(json.loads(blob)[0])


@breaks("action_meaning")
class SwapsItsAxes(Cart):
    labels = ("y", "x")


@breaks("observations")
class ObservesAnUndeclaredKey(Cart):
    def observe(self):
        return Observation(state={"pos": self.pos, "vel": np.zeros(2)})


@breaks("privileged_state")
class MovesWhenAsked(Cart):
    def privileged_state(self):
        self.pos = self.pos + 1e-9
        return super().privileged_state()


@breaks("render")
class SwapsWidthAndHeight(Cart):
    def render(self, camera, *, width, height):
        return np.zeros((width, height, 3), np.uint8)


@breaks("render")
class Crashes(Cart):
    def render(self, camera, *, width, height):
        raise KeyError(camera)


@breaks("used_against_new", "snapshot")
class KeepsItsMomentum(Cart):
    velocity = 0.0

    def move(self, action):
        self.velocity = 0.1 * action + 0.01 * self.velocity
        return self.velocity


@breaks("close")
class ClosesOnlyOnce(Cart):
    def __init__(self):
        self.handle = object()

    def close(self):
        del self.handle


@breaks("close")
class ClosesOnlyAfterAReset(Cart):
    def close(self):
        self.pos.fill(0)


@breaks("batch_size", "batch_against_single")
class ClaimsToBeABatch(Cart):
    declared = {"batch_size": 4}


@breaks("batch_size")
class MovesEverySlot(Carts):
    def step_batch(self, actions, env_ids=None, *, images=True):
        return self.batch.step_batch(actions)


@breaks("batch_against_single")
class MixesItsSlots(Carts):
    def step_batch(self, actions, env_ids=None, *, images=True):
        return self.batch.step_batch(actions + 1e-9 * (actions - actions.mean(axis=0)), env_ids)


@pytest.mark.parametrize(("factory", "rules"), BROKEN)
def test_a_broken_environment_fails_its_rule_and_no_other(factory, rules):
    report = check(factory, **HELP)
    assert having(report, "failed") == rules, str(report)
    assert not report
    assert all(failure.fix in str(report) and failure.fix for failure in report.failures)


@pytest.mark.parametrize("labels", [(), ("x", "x"), ("x", "")])
def test_missing_or_repeated_labels_fail(labels):
    assert having(check(type("Vague", (Cart,), {"labels": labels})), "failed") == {"action_labels"}


def test_every_rule_is_shown_to_fail():
    assert {"action_labels"}.union(*(case.values[1] for case in BROKEN)) == set(RULES)


def test_sound_environments_pass_every_rule_that_applies():
    assert having(check(Carts, **HELP), "passed") == set(RULES)
    single = having(check(Cart, **HELP), "passed")
    assert single == set(RULES) - {"batch_size", "batch_against_single"}


def test_a_batch_of_a_fixed_size_is_tested_as_a_batch():
    assert having(check(lambda: Carts(5), Cart.tasks, **HELP), "passed") == set(RULES)


def test_what_needs_help_is_not_testable_without_it():
    assert having(check(Carts), "not testable") == {"success", "sim_errors", "action_meaning"}


def test_a_task_class_that_diverges_by_itself_needs_no_help():
    report = check(toys.ROCKET)
    assert report.ok, str(report)
    assert report["sim_errors"].status == "passed"


def test_an_environment_that_leaves_the_horizon_to_its_caller_gets_no_pass_for_it():
    assert check(toys.Counter)["horizon"].status == "not testable"


def test_an_unseedable_environment_need_not_repeat_itself():
    report = check(type("Wild", (IgnoresTheSeed,), {"declared": {"seedable": False}}), **HELP)
    assert report.ok, str(report)
    assert {"same_start", "used_against_new"} <= having(report, "not testable")


def test_a_missing_library_is_not_the_environments_fault():
    class Blind(Cart):
        def render(self, camera, *, width, height):
            raise MissingDependencyError("Install a GL library.")

    assert str(check(Blind)["render"]) == "not testable  render: Install a GL library."


def test_a_real_robot_is_never_driven():
    calls = []

    class Robot(Cart):
        declared = {"real_robot": True}
        reset = step = restore = calls.append

    assert having(check(Robot, **HELP), "passed") == {"cheap_spec", "action_labels"}
    assert calls == []


def test_nor_is_a_batch_of_real_robots():
    def robots(batch_size):
        robot = type("Robot", (Cart,), {"declared": {"real_robot": True}, "reset": None})
        return lift([robot() for _ in range(batch_size)])

    assert check(robots, Cart.tasks).ok


def test_it_builds_and_steps_little_and_holds_one_environment_open():
    builds, still_open, steps = [], set(), []

    class Counted(Carts):
        def __init__(self, batch_size, colour):
            super().__init__(batch_size)
            builds.append((colour, len(still_open)))
            still_open.add(self)

        def step_batch(self, actions, env_ids=None, *, images=True):
            steps.append(None)
            return self.batch.step_batch(actions, env_ids)

        def close(self):
            still_open.discard(self)

    assert check(Counted, colour="red")
    assert set(builds) == {("red", 0)}
    assert not still_open
    assert len(builds) <= 6
    assert len(steps) <= 450 + 2 * Cart.tasks[0].max_steps  # one whole episode, twice


def test_the_callers_own_mistakes_are_raised():
    with pytest.raises(TaskError, match="Pass them as `tasks`"):
        check(lambda: Cart())
    with pytest.raises(ConfigError, match="Unknown keyword 'colour'"):
        check(Cart, colour="red")
    with pytest.raises(ConfigError, match="no Environment"):
        check(lambda: 3, Cart.tasks)
    with pytest.raises(ConfigError, match="Unknown action label 'z'"):
        check(Cart, effects={"z": ("pos", 0)})


class TestPlanarReachAsASingleEnvironment(ConformanceCase):
    tasks = hylo_gym.tasks("mujoco.planar_reach")
    effects = {"shoulder": ("joint_pos", 0), "elbow": ("joint_pos", 1)}
    policy = hylo_gym.expert("mujoco.planar_reach")

    def factory():
        return hylo_gym.make_native("mujoco.planar_reach")


def test_the_pytest_case_fails_and_skips_as_the_report_says():
    case = type("Case", (ConformanceCase,), {"factory": SwapsWidthAndHeight})()
    case.test_conformance("same_start")
    with pytest.raises(pytest.fail.Exception, match="Fix: Return uint8"):
        case.test_conformance("render")
    with pytest.raises(pytest.skip.Exception, match="Pass diverge="):
        case.test_conformance("sim_errors")


def test_the_kit_is_imported_on_use_and_without_pytest():
    script = (
        "import sys, hylo_core; assert 'hylo_core.conformance' not in sys.modules;"
        "hylo_core.conformance.ConformanceCase; assert 'pytest' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
