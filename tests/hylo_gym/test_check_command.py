"""`hylo-gym check`, on every environment that we ship or document."""

import json
from pathlib import Path

import pytest

import hylo_gym
from hylo_gym.cli import main
from tests import toys
from tests.rollouts import BUILTIN_NAMES
from tests.test_docs import ROOT, examples


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_every_registered_environment_conforms(name, capsys):
    status = main(["check", name, "--json"])
    report = json.loads(capsys.readouterr().out)
    assert [finding for finding in report["findings"] if finding["status"] == "failed"] == []
    assert (status, report["ok"]) == (0, True)
    passed = {finding["rule"] for finding in report["findings"] if finding["status"] == "passed"}
    assert {"success", "horizon", "snapshot", "batch_against_single"} <= passed


def test_the_documented_task_conforms(capsys):
    Path("puck.py").write_text(examples(ROOT / "docs/writing-a-task.md")[0])
    assert main(["check", "puck.py:Puck"]) == 0
    assert "passed        batch_against_single" in capsys.readouterr().out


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
