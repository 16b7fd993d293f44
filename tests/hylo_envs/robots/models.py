"""Small robots and objects, written as their makers would write them."""

from pathlib import Path

import mujoco
import trimesh

import hylo_gym
from hylo_gym.envs import PANDA
from tests.rollouts import held_out

_PAD = '<geom type="box" pos="0 0 {0}" size="0.008 0.003 {0}" mass="0.02"/>'
_PALM = '<geom type="box" pos="0 0 0.02" size="0.02 0.045 0.02" mass="0.3"/>'
# Two parallelograms: each pad's own hinge undoes its knuckle's.
LINKAGE = f"""
<mujoco><compiler angle="radian"/><worldbody><body name="palm">{_PALM}
  <body pos="0 0.045 0.04"><joint name="knuckle" axis="1 0 0" range="0 0.77"/>{_PAD.format(0.03)}
    <body name="pad" pos="0 0 0.06"><joint name="pad" axis="1 0 0"/>{_PAD.format(0.02)}</body>
  </body>
  <body pos="0 -0.045 0.04"><joint name="knuckle2" axis="-1 0 0"/>{_PAD.format(0.03)}
    <body name="pad2" pos="0 0 0.06"><joint name="pad2" axis="-1 0 0"/>{_PAD.format(0.02)}</body>
  </body>
</body></worldbody>
<equality>
  <joint joint1="knuckle2" joint2="knuckle"/>
  <joint joint1="pad" joint2="knuckle" polycoef="0 -1 0 0 0"/>
  <joint joint1="pad2" joint2="knuckle2" polycoef="0 -1 0 0 0"/>
</equality></mujoco>
"""
ONE_JAW = f"""
<mujoco><compiler angle="radian"/><worldbody><body name="palm">{_PALM}
  <geom type="box" pos="0 -0.02 0.09" size="0.008 0.003 0.05"/>
  <body name="jaw" pos="0 0.02 0.04"><joint name="jaw" axis="1 0 0" range="-0.7 0.33"/>
    {_PAD.format(0.052)}
  </body>
</body></worldbody></mujoco>
"""


def bare_panda():
    """Our Panda without its hand, and with a site at its flange."""
    spec = mujoco.MjSpec.from_file(str(PANDA.mjcf))
    spec.delete(spec.body("hand"))
    spec.body("link7").add_site(name="flange", pos=(0, 0, 0.107))
    return spec


def write_small_urdf(folder=Path("ws/small_arm"), scheme="package://small_arm/"):
    """Five hinges and two mimicking fingers, with COLLADA looks and a link that weighs nothing."""
    (folder / "urdf").mkdir(parents=True)
    (folder / "meshes").mkdir()
    trimesh.creation.box((0.03, 0.03, 0.1)).apply_translation((0, 0, 0.05)).export(
        folder / "meshes/link.dae"
    )
    mesh = f'<geometry><mesh filename="{scheme}meshes/link.dae" scale="1 1 {{}}"/></geometry>'
    finger = '<origin xyz="0 0 0.02"/><geometry><box size="0.012 0.004 0.04"/></geometry>'
    inertia = '<inertia ixx="{0}" iyy="{0}" izz="{0}" ixy="0" ixz="0" iyz="0"/>'
    text, parent, offset = '<link name="base"/>', "base", 0.02

    def joint(name, kind, z, axis, low, high, shape, y=0, more=""):
        return (
            f'<link name="{name}_link"><inertial><mass value="0.1"/>{inertia.format(1e-4)}'
            f"</inertial><visual>{shape}</visual><collision>{shape}</collision></link>"
            f'<joint name="{name}" type="{kind}"><parent link="{parent}"/>'
            f'<child link="{name}_link"/><origin xyz="0 {y} {z}"/><axis xyz="{axis}"/>'
            f'<limit lower="{low}" upper="{high}" effort="0" velocity="1"/>{more}</joint>'
        )

    lengths = {"pan": 0.06, "lift": 0.14, "elbow": 0.14, "flex": 0.04, "roll": 0.03}
    for name, length in lengths.items():
        axis = "0 0 1" if name in ("pan", "roll") else "0 1 0"
        text += joint(name, "revolute", offset, axis, -2.4, 2.4, mesh.format(10 * length))
        parent, offset = f"{name}_link", length
    text += joint("left", "prismatic", offset, "0 1 0", 0, 0.025, finger, 0.002)
    text += joint(
        "right", "prismatic", offset, "0 -1 0", 0, 0.025, finger, -0.002, '<mimic joint="left"/>'
    )
    text += (
        f'<link name="imu"><inertial><mass value="0"/>{inertia.format(0)}</inertial></link>'
        '<joint name="imu" type="fixed"><parent link="base"/><child link="imu"/></joint>'
    )
    (path := folder / "urdf/arm.urdf").write_text(f'<robot name="small">{text}</robot>')
    return path


def write_mug(path):
    """It is too wide for the Panda's fingers, so it must be held by its rim."""
    outline = [[0, 0], [0.042, 0], [0.042, 0.09], [0.037, 0.09], [0.037, 0.006], [0, 0.006]]
    trimesh.creation.revolve(outline, sections=24).export(path)
    return path


def success(id_, episodes=8, **keywords):
    return held_out(id_, hylo_gym.expert(id_, **keywords), episodes, **keywords).success.mean()


def found(id_="hylo/ArmReach-v1", **keywords):
    return hylo_gym.describe(id_, **keywords).details.parts["arm"]
