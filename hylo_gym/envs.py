"""Everything that a task file imports. docs/writing-a-task.md shows it in use."""

from hylo_core import ActionSemantics, BoxSpace, Goal, TaskSpec
from hylo_envs.expert import Expert
from hylo_envs.mujoco.arm.experts import ArmExpert
from hylo_envs.mujoco.arm.object_task import ObjectTask, Prop
from hylo_envs.mujoco.arm.place_task import PlaceTask
from hylo_envs.mujoco.arm.robot import PANDA, Robot
from hylo_envs.mujoco.arm.task import ArmTask
from hylo_envs.mujoco.task import MujocoTask
from hylo_envs.randomness import Random
from hylo_envs.rewards import Gain, Term
from hylo_envs.task import Arrays, Key, Outcome, Task, TaskParams, TermValues

__all__ = [
    "PANDA",
    "ActionSemantics",
    "ArmExpert",
    "ArmTask",
    "Arrays",
    "BoxSpace",
    "Expert",
    "Gain",
    "Goal",
    "Key",
    "MujocoTask",
    "ObjectTask",
    "Outcome",
    "PlaceTask",
    "Prop",
    "Random",
    "Robot",
    "Task",
    "TaskParams",
    "TaskSpec",
    "Term",
    "TermValues",
]
