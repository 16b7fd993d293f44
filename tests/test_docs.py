"""The examples in the docs run, and the links between pages lead somewhere."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import pytest

import hylo_gym

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, fence="python"):
    """A block that needs a simulator, a server or a file has the fence `py`, and its own test."""
    return re.findall(rf"^```{fence}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_own_example(name, **given):
    """Run a page's `py` block, and return its variables."""
    (example,) = examples(ROOT / "docs" / name, "py")
    variables = {"gym": gym, "hylo_gym": hylo_gym, **given}
    exec(compile(example, name, "exec"), variables)
    return SimpleNamespace(**variables)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page):
    exec(compile("\n".join(examples(page)), str(page), "exec"), {"__name__": "example"})


def test_each_example_that_needs_something_has_a_test():
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    run = re.findall(r'(?:run_own_example\("|"docs/)([\w-]+\.md)"', tests)
    assert {page.name for page in PAGES if examples(page, "py")} <= set(run)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_what_its_script_writes():
    script = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run `make docs`."
    assert (ROOT / "docs/keywords.md").read_text("utf-8") == script["keywords_page"]()


def test_the_chart_finds_each_of_its_figures():
    panels = runpy.run_path(str(ROOT / "docs" / "make_chart.py"))["ratios"]()
    assert [len(bars) for bars in panels.values()] == [5, 3]
