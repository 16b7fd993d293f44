"""Run the arm tasks on another arm: the mesh Franka of `pip install gymnasium-robotics`."""

import importlib.metadata

import mujoco

import hylo_gym
from hylo_gym.envs import Robot

FOLDER = "gymnasium_robotics/envs/assets/kitchen_franka"
MJCF = """
<mujoco>
  <include file="{folder}/franka_assets/assets.xml"/>
  <worldbody><include file="{folder}/franka_assets/chain.xml"/></worldbody>
  <include file="{folder}/franka_assets/actuator.xml"/>
</mujoco>
"""


def franka() -> Robot:
    folder = importlib.metadata.distribution("gymnasium-robotics").locate_file(FOLDER)
    spec = mujoco.MjSpec.from_string(MJCF.format(folder=folder))  # it comes in fragments
    for mesh in spec.meshes:
        mesh.file = mesh.file.replace("franka_assets/", "franka_assets/meshes/")
    spec.body("panda0_link7").add_site(name="fingertips", pos=(0, 0, 0.25))
    return Robot(
        mjcf=spec,  # or a path
        joints=[f"robot:panda0_joint{number}" for number in range(1, 8)],
        site="fingertips",
        gripper=["robot:panda0_finger_joint1", "robot:panda0_finger_joint2"],
    )


def success_rate(id_: str, episodes: int = 100) -> float:
    robot = franka()
    expert = hylo_gym.expert(id_, robot=robot)
    return hylo_gym.evaluate(id_, expert, episodes, robot=robot).success_rate


if __name__ == "__main__":
    tasks = (
        "ArmReach-v1",
        "PushCube-v1",
        "PickCube-v1",
        "StackCube-v1",
        "OpenDrawer-v1",
        "PegInsert-v1",
    )
    for task in tasks:
        print(f"{task}: {success_rate(f'hylo/{task}'):.0%}")
