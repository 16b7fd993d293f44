"""Stand a square peg in a hole that leaves 3 mm on each side, and let go."""

import numpy as np

from hylo_envs.engine.randomness import Random
from hylo_envs.engine.task import Arrays
from hylo_envs.tasks.arm.place_task import PlaceTask, two_places
from hylo_envs.tasks.arm.task import length, task_spec

HALF_PEG = 0.04  # m
OFF_CENTRE, GAP = 0.01, 0.003  # m. The socket's walls allow less of the first


class PegInsert(PlaceTask):
    name = "mujoco.peg_insert"
    tasks = task_spec("peg_insert", "Insert the orange peg into the blue socket.", max_steps=150)
    expert = "hylo_envs.tasks.arm.experts:PegExpert"
    props = sized = ("peg", "socket")
    watched = ("peg",)

    def setup(self) -> None:
        super().setup()
        self.socket = self.position_of("socket")

    def arrange(self, slots: np.ndarray, random: Random) -> None:
        peg, socket = two_places(random)
        self.put("peg", slots, np.column_stack([peg, HALF_PEG * self.variation.size[slots]]))
        self.put("socket", slots, np.column_stack([socket, np.zeros(len(slots))]))

    def target(self) -> np.ndarray:
        return np.column_stack([self.socket[:, :2], HALF_PEG * self.scale * self.variation.size])

    def is_placed(self, state: Arrays) -> np.ndarray:
        way, (x, y, _, _) = state["object_to_target"] / self.scale, state["object_quat"].T
        is_upright = np.abs(1 - 2 * (x * x + y * y)) > 0.95  # not lying across the socket
        return (length(way[:, :2]) < OFF_CENTRE) & (np.abs(way[:, 2]) < GAP) & is_upright
