"""The scripts in examples/ learn what they say."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "target"),
    [("train_with_her", 0.9), ("train_with_action_masks", 0.95), ("train_asymmetric", 0.95)],
)
def test_it_reaches_its_success_rate(script, target):
    assert runpy.run_path(EXAMPLES / f"{script}.py")["train"]() >= target
