"""Child servers in real virtualenvs that don't have hylo-gym. uv builds them."""

import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

import hylo_gym
from hylo_core import EnvironmentFault
from tests.hylo_core.remote.test_same_bytes_elsewhere import STORIES, native_story
from tests.rollouts import assert_same
from tests.verdicts import assert_conforms

pytestmark = pytest.mark.slow

OLD_ENV = """
import sys
import numpy as np
from hylo_core import *
{check}

class Drift:
    tasks = [TaskSpec(id="old/drift", version="1", instruction="Drift.", max_steps=9)]

    def spec(self):
        return EnvSpec(
            name="old.drift", version="1", control_hz=10, action=BoxSpace.unit(2),
            observation=ObservationSpec(state={{"pos": (2,)}}, has_instruction=False),
            capabilities=EnvCapabilities(snapshot=True),
        )

    def details(self):
        return EnvDetails(action_labels=("x", "y"))

    def reset(self, task):
        self.pos = np.array([task.seed % 7, task.seed >> 60], float)
        return Observation(state={{"pos": self.pos}})

    def step(self, action):
        self.pos = self.pos + action.data
        seen = Observation(state={{"pos": self.pos}})
        return StepResult(observation=seen, reward=self.pos[0], terminated=False, truncated=False)

    def snapshot(self):
        return self.pos.tobytes()

    def restore(self, blob):
        self.pos = np.frombuffer(blob)

    def close(self):
        pass
"""
MESH_TASK = """
from pathlib import Path
import hylo_gym
from hylo_gym.envs import *
from neighbour import FORCE

class Wedge(MujocoTask):
    name, control_hz, cameras = "lab.wedge", 50, ("side",)
    mjcf = Path(__file__).with_name("wedge.xml")
    tasks = (TaskSpec(id="lab/wedge", version="1", instruction="Slide."),)
    state, action, reward_terms = {"x": Key(1, "m")}, BoxSpace.unit(1), {"x": Gain(1.0)}

    def start(self, slots, params, random):
        self.physics.qpos[slots] = random.uniform(size=1)

    def act(self, actions):
        self.physics.ctrl[:] = FORCE * actions

    def observe(self):
        return {"x": self.physics.qpos}

    def evaluate(self, state):
        return Outcome(state["x"][:, 0] > 2)

    def reward(self, state, outcome, actions):
        return {"x": state["x"][:, 0]}

hylo_gym.register("lab.wedge", Wedge, ids=["lab/Wedge-v0"])
"""
MJCF = """
<mujoco>
  <asset><mesh name="wedge" file="meshes/wedge.obj"/></asset>
  <worldbody>
    <camera name="side" pos="0.5 0.5 4"/>
    <body><joint name="x" type="slide" axis="1 0 0"/><geom type="mesh" mesh="wedge"/></body>
  </worldbody>
  <actuator><motor joint="x"/></actuator>
</mujoco>"""
OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def virtualenv(python, *packages):
    subprocess.run([find_uv_bin(), "venv", "-q", "--python", python, "venv"], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "-p", "venv", *packages], check=True)
    return Path("venv")


def test_python_3_8_runs_an_environment_that_cannot_be_imported_here():
    runtime = virtualenv("3.8", "numpy", "pydantic", "eval-type-backport")
    Path("here.py").write_text(OLD_ENV.format(check=""))
    only_there = "import eval_type_backport; assert sys.version_info[:2] == (3, 8)"
    Path("there.py").write_text(OLD_ENV.format(check=only_there))
    hylo_gym.register("old.drift", "there.py:Drift", ids=["old/Drift-v0"], runtime=runtime)
    for story in STORIES:
        assert_same(story("old/Drift-v0"), story("here.py:Drift"))
    assert_conforms("there.py:Drift", ("success", "privileged_state", "render"), runtime="venv")


def test_a_users_task_finds_its_meshes_and_neighbours_and_sees_none_of_our_packages():
    runtime = virtualenv(sys.executable, "mujoco==4.2.*", "pydantic")
    files = {
        "wedge.py": MESH_TASK,
        "wedge.xml": MJCF,
        "meshes/wedge.obj": OBJ,
        "neighbour.py": "FORCE = 100",
        "nosy.py": "import gymnasium",
    }
    Path("lab/meshes").mkdir(parents=True)
    for name, text in files.items():
        Path("lab", name).write_text(text)
    name, cameras = "lab/wedge.py:lab/Wedge-v0", {"side": (24, 24)}
    here = native_story(name, cameras=cameras)
    assert here[2]["images"]["side"].any()
    assert_same(native_story(name, cameras=cameras, runtime=runtime), here)
    with pytest.raises(EnvironmentFault, match="No module named 'gymnasium'"):
        hylo_gym.make_native("lab/nosy.py:gymnasium", runtime=runtime)
