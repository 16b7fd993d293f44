"""Grasp a cube, and hold it still at a point in the air."""

import numpy as np

from hylo_envs.engine.randomness import Random
from hylo_envs.engine.task import Arrays
from hylo_envs.tasks.arm.object_task import HALF_CUBE, ObjectTask, object_goal
from hylo_envs.tasks.arm.task import task_spec

TOLERANCE = 0.025  # m


class PickCube(ObjectTask):
    name = "mujoco.pick_cube"
    tasks = task_spec(
        "pick_cube", "Pick up the red cube and hold it at the green target.", max_steps=100
    )
    expert = "hylo_envs.tasks.arm.experts:PickExpert"
    props = ("cube", "target")
    watched = sized = ("cube",)
    takes_objects = True
    goal = object_goal(TOLERANCE, grasped=True)

    def setup(self) -> None:
        super().setup()
        self.marker = self.position_of("target")

    def arrange(self, slots: np.ndarray, random: Random) -> None:
        self.put_cube("cube", slots, random.uniform(-0.1, 0.1, size=2), random)
        target = random.uniform((-0.1, -0.1, 0.08), (0.1, 0.1, 0.2), size=3)
        if self.objects:  # so that a tall one must be lifted too
            target[:, 2] += self.rest_height(slots) - HALF_CUBE
        self.put("target", slots, target)

    def target(self) -> np.ndarray:
        return self.marker

    def is_done(self, state: Arrays, distance: np.ndarray) -> np.ndarray:
        return (distance < TOLERANCE) & (state["grasped"][:, 0] > 0)
