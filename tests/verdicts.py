"""A rule that isn't testable hasn't failed, so a test of conformance names every such rule."""

import contextlib
import io
import json

from hylo_core.conformance import RULES
from hylo_gym.cli import main

NEED_THE_AUTHORS_HELP = ("sim_errors", "action_meaning")  # which the command can't give


def assert_verdicts(findings, not_testable):
    expected = {rule: "not testable" if rule in not_testable else "passed" for rule in RULES}
    assert {each["rule"]: each["status"] for each in findings} == expected, findings


def assert_conforms(name, also_not_testable=(), **keywords):
    """Run `hylo-gym check`, and expect a pass from every rule that it can test."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = main(["check", name, "--json", "--keywords", json.dumps(keywords)])
    report = json.loads(printed.getvalue())
    assert_verdicts(report["findings"], (*NEED_THE_AUTHORS_HELP, *also_not_testable))
    assert (status, report["ok"]) == (0, True)
