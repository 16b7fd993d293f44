"""The docs' examples that need another simulator."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

from hylo_core import EnvironmentFault, MissingDependencyError
from hylo_core.server import runtimes
from tests.test_docs import run_own_example

pytestmark = pytest.mark.upstream


def test_two_simulators_side_by_side():
    example = run_own_example("simulators.md")
    for env in (example.libero, example.maniskill):
        with env:
            assert env.reset(seed=0)[0] in env.observation_space


def test_libero_in_chunks():
    with run_own_example("libero.md").env as env:
        env.reset(seed=0)
        assert env.step(np.zeros((8, 7)))[0]["agentview"].std() > 10


def test_robocasa_as_far_as_its_assets():
    example = run_own_example("robocasa.md")
    assert len(example.tasks) == 50
    with example.env, pytest.raises(MissingDependencyError, match="kitchen assets"):
        example.env.reset(seed=0)


def test_isaac_lab_and_mjlab():
    example = run_own_example("isaaclab.md")
    with contextlib.closing(example.venv), contextlib.closing(example.cartpoles):
        assert example.venv.num_envs == 4096
        assert example.cartpoles.spec().capabilities.batch_size == 1024
        assert "pole_angle" in example.cartpoles.spec().observation.state


def test_vla_eval_as_far_as_its_libero(monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("vla-eval-libero").mkdir()
    Path("vla-eval-libero/.venv").symlink_to(Path(runtimes.find("vlaeval").python).parents[1])
    with run_own_example("vla-eval.md").env as env:
        assert env.unwrapped.description.spec.observation.cameras == {"agentview": (256, 256, 3)}
        with pytest.raises(EnvironmentFault, match="vla-eval"):  # this runtime has no LIBERO
            env.reset()
