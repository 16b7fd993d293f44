"""Set one cube on another, and let go."""

import numpy as np

from hylo_envs.control.controllers import xyzw
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.task import Arrays, Key, Outcome
from hylo_envs.tasks.arm.object_task import HALF_CUBE, Prop
from hylo_envs.tasks.arm.place_task import PlaceTask, two_places
from hylo_envs.tasks.arm.task import length, task_spec

OVERHANG = 0.75  # of half a cube, between the centres
GAP = 0.003  # m


class StackCube(PlaceTask):
    name = "mujoco.stack_cube"
    tasks = task_spec("stack_cube", "Stack the red cube on the blue cube.", max_steps=150)
    props = watched = sized = ("cube", "blue_cube")
    own_state = PlaceTask.own_state | {"base_quat": Key(4, "xyzw"), "base_vel": Key(3, "m/s")}

    def setup(self) -> None:
        super().setup()
        self.base = Prop(self.physics, "blue_cube")

    def arrange(self, slots: np.ndarray, random: Random) -> None:
        for name, where in zip(self.props, two_places(random), strict=True):
            self.put_cube(name, slots, where, random)

    def target(self) -> np.ndarray:
        cube = 0, 0, 2 * HALF_CUBE * self.scale
        return self.base.pos + np.multiply.outer(self.variation.size, cube)

    def observe(self) -> Arrays:
        return super().observe() | {"base_quat": xyzw(self.base.quat), "base_vel": self.base.vel}

    def is_placed(self, state: Arrays) -> np.ndarray:
        way = state["object_to_target"] / self.scale
        is_above = length(way[:, :2]) < OVERHANG * HALF_CUBE * self.variation.size
        return is_above & (np.abs(way[:, 2]) < GAP)

    def evaluate(self, state: Arrays) -> Outcome:
        outcome = super().evaluate(state)
        outcome.success &= self.base.is_at_rest() & self.base.is_released()
        outcome.failures["dropped"] |= self.base.has_fallen()
        return outcome
