"""The scripts in examples/ learn what they say."""

import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "target"),
    [
        ("train_with_her", 0.9),
        ("train_with_action_masks", 0.95),
        ("train_asymmetric", 0.95),
        ("clone_behaviour", 0.9),
    ],
)
def test_it_reaches_its_success_rate(script, target):
    assert runpy.run_path(EXAMPLES / f"{script}.py")["train"]() >= target


@pytest.mark.slow
def test_the_notebook_trains_the_edited_task_and_shows_its_video():
    notebook = nbformat.read(EXAMPLES / "write_train_watch.ipynb", 4)
    NotebookClient(notebook, timeout=300).execute()
    before, terms, curve, after, video = (
        cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"
    )
    assert float(before["text/plain"]) < 0.5 < 0.9 < float(after["text/plain"])
    assert "distance" in terms["text/plain"]
    assert "image/png" in curve
    assert "data:video/mp4;base64," in video["text/html"]
