"""Wrappers that let an RL library use what Hylo knows. Each takes an Env or a VectorEnv."""

from hylo_wrappers.action_forms import ActionChunks, DiscreteActions, NamedActions
from hylo_wrappers.adapt_actions import AdaptActions
from hylo_wrappers.base import Wrapper
from hylo_wrappers.goal_conditioned import GoalConditioned
from hylo_wrappers.history import History
from hylo_wrappers.lerobot import LeRobotObservation
from hylo_wrappers.point_cloud import PointCloud
from hylo_wrappers.privileged import PrivilegedObservation
from hylo_wrappers.shells import Step
from hylo_wrappers.success import RecordSuccess, RewardFunction, SuccessRule
from hylo_wrappers.task_sampler import TaskSampler

__all__ = [
    "ActionChunks",
    "AdaptActions",
    "DiscreteActions",
    "GoalConditioned",
    "History",
    "LeRobotObservation",
    "NamedActions",
    "PointCloud",
    "PrivilegedObservation",
    "RecordSuccess",
    "RewardFunction",
    "Step",
    "SuccessRule",
    "TaskSampler",
    "Wrapper",
]
