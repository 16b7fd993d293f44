"""A task with each thing that the batch renderer draws."""

# ruff: noqa: E501 - an element of MJCF reads best on one line

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from hylo_gym.envs import BoxSpace, Key, MujocoTask, TaskSpec, Term

MJCF = """
<mujoco>
  <statistic extent="1.5"/>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".3 .5 .8" rgb2=".9 .9 1" width="64"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".9 .9 .9" rgb2=".3 .4 .5" width="64" height="64"/>
    <texture name="dice" type="cube" builtin="flat" mark="cross" rgb1=".9 .6 .2" rgb2=".2 .6 .9" width="16"/>
    <material name="floor" texture="tiles" texrepeat="2 2" texuniform="true" {floor}/>
    <material name="tiles" texture="tiles"/>
    <material name="dice" texture="dice"/>
    <material name="shiny" rgba=".2 .7 .3 1" specular="1" shininess=".2" emission=".2"/>
    <mesh name="gem" builtin="supersphere" params="10 1.5 1" scale=".12 .1 .15"/>
  </asset>
  <worldbody>
    <light pos="0.5 -1 2" dir="-.2 .5 -1" {light}/>
    <camera name="eye" pos="0 -1.3 0.6" xyaxes="1 0 0 0 .35 1" {lens}/>
    <geom type="plane" size="1.2 1.2 .1" material="floor"/>
    <body name="box" pos="-.4 0 .15" euler="20 30 10"><geom type="box" size=".1 .08 .12" material="dice"/></body>
    <body name="crate" pos="-.45 -.4 .1"><geom type="box" size=".08 .08 .08" material="tiles"/></body>
    <body name="ball" pos="-.1 .1 .15"><geom size=".13" material="tiles"/></body>
    <body name="egg" pos=".2 -.3 .1"><geom type="ellipsoid" size=".1 .06 .09" material="shiny"/></body>
    <body name="tin" pos=".45 0 .15" euler="40 0 0"><geom type="cylinder" size=".08 .12" rgba=".8 .2 .2 1"/></body>
    <body name="gem" pos=".1 .4 .3"><geom type="mesh" mesh="gem" material="tiles"/></body>
    <body name="glass" pos="-.1 -.4 .12"><geom type="box" size=".08 .01 .1" rgba=".2 .3 1 .4"/></body>
    <body name="rod" pos="0 0 .5">
      <joint name="turn" axis="0 1 0"/>
      <geom type="capsule" fromto="-.2 0 0 .2 0 0" size=".04" contype="0" conaffinity="0"/>
      <site pos=".25 0 0" size=".03" rgba="1 1 0 1"/>
    </body>
  </worldbody>
</mujoco>
"""


class StillLife(MujocoTask):
    name, control_hz, cameras, has_success = "test.still_life", 50, ("eye",), False
    tasks = (TaskSpec(id="test/still_life", version="1", instruction="Look."),)
    action, action_labels = BoxSpace(shape=(1,), low=(-1,), high=(1,)), ("nothing",)
    state, reward_terms = {"angle": Key(1)}, {"none": Term(1)}

    def __init__(self, light="", lens="", floor=""):
        self.text = MJCF.format(light=light, lens=lens, floor=floor)

    def build_model(self):
        return mujoco.MjModel.from_xml_string(self.text)

    def start(self, slots, params, random):
        self.physics.qpos[slots, 0] = random.uniform(-1, 1)

    def act(self, actions):
        pass

    def observe(self):
        return {"angle": self.physics.qpos}

    def reward(self, state, outcome, actions):
        return {"none": 0.0}


def everything(*size, **more):
    return {"size": size, "depth": True, "segmentation": True, "calibration": True, **more}


def points_of(seen, camera):
    """Return each pixel's `(height, width, 3)` place in the base frame, as OpenCV would."""
    depth = seen[f"{camera}_depth"].astype(float)
    rows, columns = np.indices(depth.shape[:2])
    pixels = np.dstack([columns, rows, np.ones_like(rows)])
    in_camera = depth * (pixels @ np.linalg.inv(seen[f"{camera}_intrinsics"]).T)
    to_base = np.linalg.inv(seen[f"{camera}_extrinsics"].astype(float))
    return in_camera @ to_base[:3, :3].T + to_base[:3, 3]


def off_a_box(points, position, xyzw, half):
    """Return how far each point is from the surface of a box."""
    return np.abs(
        (np.abs(Rotation.from_quat(xyzw).inv().apply(points - position)) - half).max(axis=1)
    )
