"""Bring the hand to a point in the air, and stop there."""

import numpy as np

from hylo_core import Goal
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Gain
from hylo_envs.engine.task import Arrays, Key, Outcome, TermValues
from hylo_envs.tasks.arm.task import AT_REST, ArmTask, length, nearness, task_spec

TOLERANCE = 0.02  # m


class ArmReach(ArmTask):
    name = "mujoco.arm_reach"
    tasks = task_spec("arm_reach", "Move the gripper to the green target.", max_steps=50)
    expert = "hylo_envs.tasks.arm.experts:ReachExpert"
    props = ("target",)
    own_state = {"target_pos": Key(3, "m"), "eef_to_target": Key(3, "m")}
    reward_terms = {"reach": Gain(4.0), "success": Gain(1.0)}
    goal = Goal(
        achieved="eef_pos",
        desired="target_pos",
        tolerance=TOLERANCE,
        derived=("eef_to_target",),
        below={"eef_vel": AT_REST},
    )

    def setup(self) -> None:
        super().setup()
        self.target = self.position_of("target")

    def arrange(self, slots: np.ndarray, random: Random) -> None:
        where = random.uniform((-0.15, 0.08, 0.05), (0.15, 0.25, 0.35), size=3)
        where[:, 1] *= np.copysign(1, random.uniform(-1, 1))  # to one side, so never near the hand
        self.put("target", slots, where)

    def observe(self) -> Arrays:
        own = {"target_pos": self.target, "eef_to_target": self.target - self.arm.pos}
        return super().observe() | own

    def evaluate(self, state: Arrays) -> Outcome:
        distance = length(state["eef_to_target"])
        success = (distance < TOLERANCE * self.scale) & (length(state["eef_vel"]) < AT_REST)
        return Outcome(success, {"distance": distance})

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        distance = outcome.info["distance"] / self.scale
        return {"reach": nearness(distance), "success": outcome.success}
