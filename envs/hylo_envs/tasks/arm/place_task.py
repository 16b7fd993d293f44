"""The base class of a task in which the object is carried over something, set down and let go."""

from abc import abstractmethod

import numpy as np

from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Gain
from hylo_envs.engine.task import Arrays, Outcome, TermValues
from hylo_envs.tasks.arm.object_task import ObjectTask, carrying_rewards
from hylo_envs.tasks.arm.task import length, nearness

CLEARANCE = 0.05  # m above the target, at which the way to it is free


def two_places(random: Random) -> tuple[np.ndarray, np.ndarray]:
    """Return two `(k, 2)` offsets from the middle of the work, with room for a hand between."""
    side = np.copysign(1, random.uniform(-1, 1))[:, None] ** (0, 1)
    one, other = (random.uniform((-0.08, 0.07), (0.08, 0.14), size=2) for _ in range(2))
    return one * side, other * side * (1, -1)


class PlaceTask(ObjectTask):
    """Write `arrange`, `target` and `is_placed`."""

    expert = "hylo_envs.tasks.arm.experts:PlaceExpert"
    reward_terms = {**ObjectTask.reward_terms, "release": Gain(2.0)}

    @abstractmethod
    def is_placed(self, state: Arrays) -> np.ndarray:
        """Return the `(n,)` slots whose object is where it belongs, held or not."""

    def is_done(self, state: Arrays, distance: np.ndarray) -> np.ndarray:
        return self.is_placed(state) & self.object.is_released()

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        return placing_rewards(state, outcome, self.is_placed(state), self.scale)


def placing_rewards(
    state: Arrays, outcome: Outcome, placed: np.ndarray, scale: float
) -> TermValues:
    way = state["object_to_target"] / scale
    across = length(way[:, :2])
    above = np.minimum(3 * across, CLEARANCE)  # a funnel, which leads over and then down
    terms = carrying_rewards(state, outcome, scale)
    terms["carry"] = terms["grasp"] * nearness(across + np.abs(way[:, 2] + above) + above, 0.15)
    for name in ("reach", "grasp", "carry"):  # letting go in the right place loses nothing
        terms[name] = np.where(placed, 1.0, terms[name])
    return terms | {"release": placed * state["gripper"][:, 0]}
