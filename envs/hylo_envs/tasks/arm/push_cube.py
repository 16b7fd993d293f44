"""Push a cube onto a spot, without ever grasping it."""

import math

import numpy as np

from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Gain, Term
from hylo_envs.engine.task import Arrays, Outcome, TermValues
from hylo_envs.tasks.arm.object_task import HALF_CUBE, ObjectTask, object_goal
from hylo_envs.tasks.arm.task import length, nearness, task_spec

TOLERANCE = 0.025  # m
BEHIND = 0.03  # m from the cube's centre to where the hand pushes from


class PushCube(ObjectTask):
    name = "mujoco.push_cube"
    tasks = task_spec("push_cube", "Push the red cube onto the green spot.", max_steps=150)
    expert = "hylo_envs.tasks.arm.experts:PushExpert"
    props = ("cube", "spot")
    watched = sized = ("cube",)
    needs_gripper = False
    reward_terms = {
        "reach": Gain(1.0),
        "close": Gain(0.5),
        "push": Gain(4.0),
        "success": Gain(1.0),
        "dropped": Term(-2.0),
    }
    goal = object_goal(TOLERANCE, grasped=False)

    def setup(self) -> None:
        super().setup()
        self.spot = self.position_of("spot")

    def arrange(self, slots: np.ndarray, random: Random) -> None:
        cube = random.uniform((-0.08, -0.08), (0.0, 0.08), size=2)
        self.put_cube("cube", slots, cube, random)
        heading, distance = random.uniform(-math.pi / 3, math.pi / 3), random.uniform(0.12, 0.18)
        way = np.column_stack([np.cos(heading), np.sin(heading)]) * distance[:, None]
        self.put("spot", slots, np.column_stack([cube + way, np.zeros(len(slots))]))

    def target(self) -> np.ndarray:
        return np.column_stack([self.spot[:, :2], HALF_CUBE * self.scale * self.variation.size])

    def is_done(self, state: Arrays, distance: np.ndarray) -> np.ndarray:
        return distance < TOLERANCE

    def evaluate(self, state: Arrays) -> Outcome:
        outcome = super().evaluate(state)
        outcome.failures["grasped"] = state["grasped"][:, 0] > 0
        return outcome

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        distance = outcome.info["distance"] / self.scale
        behind = state["object_to_target"] * (BEHIND / np.maximum(distance, BEHIND))[:, None]
        return {
            "reach": nearness(length(state["eef_to_object"] - behind) / self.scale),
            "close": 1 - state["gripper"][:, 0] if "gripper" in state else 0.0,
            "push": nearness(distance),
            "success": outcome.success,
            "dropped": outcome.failures["dropped"],
        }
