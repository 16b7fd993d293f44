"""`hylo-gym check`, on every environment that we ship or document."""

import json
from pathlib import Path

import numpy as np
import pytest

import hylo_gym
from hylo_core import conformance
from hylo_gym.cli import main
from tests import toys
from tests.rollouts import BUILTIN_NAMES
from tests.test_docs import ROOT, examples
from tests.verdicts import assert_conforms, assert_verdicts


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_every_registered_environment_conforms(name):
    assert_conforms(name)


@pytest.mark.parametrize(
    ("name", "effects"),
    [
        ("mujoco.planar_reach", {"shoulder": ("joint_pos", 0), "elbow": ("joint_pos", 1)}),
        ("mujoco.pick_cube", {f"eef_pos/{axis}": ("eef_pos", i) for i, axis in enumerate("xyz")}),
        ("testing.point_reach", {"vx": ("pos", 0), "vy": ("pos", 1)}),
    ],
)
def test_with_its_authors_help_it_passes_every_rule(name, effects):
    def diverge(env):
        task = env.simulator.task
        (task.physics.qvel if hasattr(task, "physics") else task.vel)[:] = np.nan

    tasks = hylo_gym.tasks(name)
    report = conformance.check(
        lambda batch_size: hylo_gym.make_native(name, batch_size),
        tasks,
        policy={task.id: hylo_gym.expert(name, task) for task in tasks},
        diverge=diverge,
        effects=effects,
    )
    assert_verdicts(report.model_dump()["findings"], not_testable=())


def test_the_documented_task_conforms():
    Path("puck.py").write_text(examples(ROOT / "docs/writing-a-task.md")[0])
    assert_conforms("puck.py:Puck", ("success", "privileged_state"))  # it has no expert


def test_a_failure_exits_with_1_and_says_how_to_fix_it(capsys):
    assert main(["check", toys.COUNTER]) == 1  # its spec promises an instruction
    printed = capsys.readouterr().out
    assert "failed        observations" in printed
    assert "Fix: Return what spec().observation declares" in printed


def test_registered_keywords_reach_the_factory_and_its_prints_stay_out_of_the_json(capsys):
    def chatty(word):
        print(word)
        return toys.Counter()

    chatty.tasks = toys.Counter.tasks
    hylo_gym.register("toy.chatty", chatty, word="hello", terminate_on_success=False)
    main(["check", "toy.chatty", "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["environment"] == "toy.counter"
    assert "hello" in printed.err
