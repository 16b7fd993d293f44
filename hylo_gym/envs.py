"""Everything that a task file imports. docs/writing-a-task.md shows it in use."""

from hylo_core import ActionSemantics, BoxSpace, Goal, TaskSpec
from hylo_envs.engine.expert import Expert
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.ranges import Range
from hylo_envs.engine.rewards import Gain, Term
from hylo_envs.engine.task import Arrays, Key, Outcome, Task, TaskParams, TermValues
from hylo_envs.robots.robot import PANDA, Robot
from hylo_envs.tasks.arm.arm_expert import ArmExpert
from hylo_envs.tasks.arm.object_task import ObjectTask, Prop
from hylo_envs.tasks.arm.place_task import PlaceTask
from hylo_envs.tasks.arm.task import ArmTask
from hylo_envs.tasks.mujoco_task import MujocoTask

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
    "Range",
    "Robot",
    "Task",
    "TaskParams",
    "TaskSpec",
    "Term",
    "TermValues",
]
