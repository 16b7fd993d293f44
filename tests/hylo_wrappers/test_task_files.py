import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import hylo_gym
from hylo_core import ConfigError
from hylo_gym.cli import main
from hylo_gym.learning.models import make_training_env
from hylo_gym.learning.recipes import Recipe
from hylo_gym.registry.entries import configure
from hylo_gym.wrappers import TaskSampler

PICK = "hylo/PickCube-v1"
CLEAN = """\
tasks:
  - id: noisy
    instruction: Lift the café's cube.
    max_steps: 20
    params: {observation_noise: 0.001}
  - id: "2"
    version: 3
    max_steps: 10
splits:
  train: [noisy]
  heldout: [2, noisy]
"""
AS_JSON = {
    "tasks": [
        {
            "id": "noisy",
            "instruction": "Lift the café's cube.",
            "max_steps": 20,
            "params": {"observation_noise": 1e-3},
        },
        {"id": "2", "version": "3", "max_steps": 10},
    ],
    "splits": {"heldout": ["2", "noisy"]},
}
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
MERGES = "a0: &a0 {x: 1}\n" + "".join(
    f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}, *a{i}]}}\n" for i in range(30)
)


@pytest.fixture(scope="module")
def env():
    with gym.make(PICK) as made:
        yield made


def read(env, content, name="tasks.yaml", split="heldout"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return TaskSampler(env, name, split).task_specs


def test_what_an_entry_leaves_out_comes_from_the_envs_own_task(env):
    (own,), (second, noisy) = hylo_gym.tasks(PICK), read(env, CLEAN)
    assert second == own.model_copy(update={"id": "2", "version": "3", "max_steps": 10})
    assert noisy.params == {"observation_noise": 0.001}
    assert read(env, CLEAN, split="train") == (noisy,)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tasks.yml", CLEAN.replace("0.001", "1e-3").replace("20", "2e1")),
        ("TASKS.YAML", CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
        ("tasks.yaml", CLEAN.replace("\n", "\r\n").encode("utf-16")),
        ("tasks.json", json.dumps(AS_JSON, indent="\t", ensure_ascii=False).encode("utf-8-sig")),
        ("tasks.json", json.dumps(AS_JSON, ensure_ascii=False).encode("utf-16")),
        ("tasks.yaml", CLEAN.replace("\n", "\t\n\t\n")),
        ("tasks.yaml", CLEAN.replace(": ", ":\t").replace("\n", "\t# a note\n")),
        ("tasks.yaml", "---\n" + CLEAN.replace("max_steps: 20", "<<: {max_steps: 2_0}") + "---\n"),
    ],
    ids=["exponents", "notepad", "powershell", "json", "json-utf16", "tab-at-end", "tabs", "merge"],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(env, name, content):
    assert read(env, content, name) == read(env, CLEAN, "clean.yaml")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("max_steps: 10", "maxsteps: 10"), r"tasks\[1\].*Did you mean 'max_steps'"),
        (CLEAN.replace("observation_noise", "obs_noise"), r"tasks\[0\].*'observation_noise'"),
        (CLEAN.replace("max_steps: 10", "max_steps: soon"), r"tasks\[1\]: max_steps: .*integer"),
        (CLEAN.replace("version: 3", "base: pick_cube"), "Did you mean 'mujoco/pick_cube'"),
        (CLEAN.replace("[noisy]", "[nosy]"), "splits.train: .*Did you mean 'noisy'"),
        (CLEAN.replace("heldout", "held_out"), "Did you mean 'heldout'"),
        (CLEAN.replace("heldout", "validation"), "and no heldout"),
        (CLEAN.replace('id: "2"', "id: noisy"), "earlier task has the id"),
        (CLEAN.replace("version: 3", "max_steps: 5"), "duplicate.* key"),
        (CLEAN.replace("    version", "\tversion"), "line 7"),
        (CLEAN.encode("cp1252"), "Save it as UTF-8"),
        (CLEAN.replace("version: 3", "version: 1.10"), "Put it in quotes"),
        (CLEAN.replace("version: 3", "success: {nam: x}"), "Did you mean 'name'"),
        ("", "Expected a mapping"),
        ("tasks: !!python/object/apply:os.getcwd []", r"tasks must be a list.*not \[\]"),
        ("tasks: !include other.yaml", "has no tags"),
        (BOMB, "too many nodes"),
        (BOMB[: BOMB.index("a7")], "values at most"),
        (MERGES, "too many nodes"),
        (CLEAN + "---\n" + CLEAN, "one YAML document"),
        (CLEAN.replace("0.001", "true"), "observation_noise must be a number, not true"),
        (CLEAN.replace("0.001", "[false, 1]"), "observation_noise must be a number, not false"),
        (CLEAN.replace("observation_noise: 0.001", "reward_weights: {grasp: true}"), "grasp must"),
        (CLEAN.replace("20", "true"), "max_steps must be a number"),
        ("tasks: &self [*self]", "alias"),
        ("tasks: " + "[" * 30 + "]" * 30, "nested 20 deep"),
        ("#" * 2**21, "bytes at most"),
    ],
    ids=lambda value: f"{value!s:.20}",
)
def test_a_mistake_names_the_file_and_the_field(env, content, message):
    with pytest.raises(ConfigError, match=f"tasks.yaml: .*{message}"):
        read(env, content)


def test_train_and_eval_take_one():
    Path("tasks.yaml").write_text("tasks: [{id: near, max_steps: 3, params: {target: [0.3, 0.3]}}]")
    shared = ["hylo/PlanarReach-v0", "--tasks", "tasks.yaml"]
    assert main(["train", *shared, "--steps", "2000", "--out", "run"]) == 0
    assert main(["eval", *shared, "--policy", "run", "--out", "report.json"]) == 0
    assert json.loads(Path("report.json").read_text())["tasks"]["near"]["mean_length"] <= 3


@pytest.mark.parametrize(("keywords", "horizon"), [({}, 400), ({"max_episode_steps": 30}, 30)])
def test_training_keeps_a_tasks_own_horizon_unless_told_otherwise(keywords, horizon):
    Path("tasks.yaml").write_text("tasks: [{max_steps: 400}]")
    recipe = Recipe(slots=1, batch_size=16)
    venv = make_training_env(configure("hylo/PointReachFixed-v0", keywords), recipe, "tasks.yaml")
    venv.reset()
    assert [venv.step(np.zeros((1, 2)))[2][0] for _ in range(400)].index(True) == horizon - 1
