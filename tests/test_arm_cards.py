"""What the docs say of the arm tasks is what the tasks do."""

import re
import runpy
from pathlib import Path

import pytest
from pydantic import ValidationError

from hylo_envs.tasks.arm.variation import ObjectParams
from hylo_gym.envs import TaskParams

DOCS = Path(__file__).parents[1] / "docs"


def test_the_cards_are_what_the_script_writes():
    script = runpy.run_path(str(DOCS / "make_arm_cards.py"))
    assert (DOCS / "arm-tasks.md").read_text("utf-8") == script["page"](), "Run `make docs`."


@pytest.mark.parametrize("name", sorted({*ObjectParams.model_fields} - {*TaskParams.model_fields}))
def test_the_manual_gives_a_params_default_and_limits(name):
    pages = "".join((DOCS / page).read_text("utf-8") for page in ("arms.md", "cameras.md"))
    row = re.search(rf"`{name}` \| (\S+) \| (\S+) to (\S+)", pages)
    default, low, high = map(float, row.groups())
    assert getattr(ObjectParams(), name) == (default, default)
    ObjectParams(**{name: [low, high]})
    margin = 1 if name in ("action_delay", "distractors") else 0.01
    for beyond in (low - margin, high + margin):
        with pytest.raises(ValidationError):
            ObjectParams(**{name: beyond})
