"""Everything that a task file imports. docs/writing-a-task.md shows it in use."""

from hylo_core import ActionSemantics, BoxSpace, Goal, TaskSpec
from hylo_envs.expert import Expert
from hylo_envs.mujoco.task import MujocoTask
from hylo_envs.randomness import Random
from hylo_envs.rewards import Gain, Term
from hylo_envs.task import Arrays, Key, Outcome, Task, TaskParams, TermValues

__all__ = [
    "ActionSemantics",
    "Arrays",
    "BoxSpace",
    "Expert",
    "Gain",
    "Goal",
    "Key",
    "MujocoTask",
    "Outcome",
    "Random",
    "Task",
    "TaskParams",
    "TaskSpec",
    "Term",
    "TermValues",
]
