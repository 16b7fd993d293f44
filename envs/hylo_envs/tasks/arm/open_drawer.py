"""Pull a drawer open, and leave it at rest."""

from typing import Any

import numpy as np

from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Gain
from hylo_envs.engine.task import Arrays, Outcome, TermValues
from hylo_envs.tasks.arm.object_task import ObjectTask
from hylo_envs.tasks.arm.task import length, nearness, task_spec

_STAND_OFF = 0.06  # m from the drawer's front to its handle
OPEN_ENOUGH, AIM = 0.12, 0.14  # m, of the drawer's 0.16
AROUND = 0.012  # m from the handle's middle, within which the fingers are on both sides of it


class OpenDrawer(ObjectTask):
    name = "mujoco.open_drawer"
    tasks = task_spec("open_drawer", "Pull the drawer open by its red handle.", max_steps=100)
    expert = "hylo_envs.tasks.arm.experts:DrawerExpert"
    props = ("cabinet",)
    watched = sized = ("handle",)
    reward_terms = {"reach": Gain(1.0), "open": Gain(4.0), "success": Gain(1.0)}

    def load_props(self) -> Any:
        props = super().load_props()
        # A small arm's hand is not as small as its props, and must fit behind the handle.
        props.body("handle").pos[1] = -_STAND_OFF * max(self.scale, 1)
        for post in props.body("drawer").geoms:
            post.fromto[4] = props.body("handle").pos[1] if post.fromto[4] else 0
        return props

    def setup(self) -> None:
        super().setup()
        self.opening = self.physics.qpos[:, self.physics.model.joint("drawer").qposadr[0]]

    def arrange(self, slots: np.ndarray, random: Random) -> None:
        self.put("cabinet", slots, random.uniform((-0.08, 0.18, 0), (0.08, 0.25, 0), size=3))

    def target(self) -> np.ndarray:
        return self.object.pos - np.multiply.outer(AIM * self.scale - self.opening, (0, 1, 0))

    def is_done(self, state: Arrays, distance: np.ndarray) -> np.ndarray:
        return self.opening > OPEN_ENOUGH * self.scale

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        return {
            "reach": nearness(length(state["eef_to_object"]) / self.scale),
            "open": np.minimum(self.opening / (AIM * self.scale), 1),
            "success": outcome.success,
        }


class OpenDrawerByHandle(OpenDrawer):
    """The handle must be held. A fist that knocks the drawer open solves only `OpenDrawer`."""

    name = "mujoco.open_drawer_by_handle"
    tasks = task_spec(
        "open_drawer_by_handle", "Pull the drawer open by its red handle.", max_steps=100
    )
    reward_terms = {
        "reach": Gain(1.0),
        "close": Gain(3.0),
        "grasp": Gain(0.5),
        "open": Gain(10.0),
        "success": Gain(1.0),
    }

    def is_done(self, state: Arrays, distance: np.ndarray) -> np.ndarray:
        return super().is_done(state, distance) & (state["grasped"][:, 0] > 0)

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        terms, grasped = super().reward(state, outcome, actions), state["grasped"][:, 0]
        return {
            "reach": terms["reach"],
            # The handle is thin and the fingers slow, so random actions alone never close on it.
            "close": (length(state["eef_to_object"]) < AROUND * self.scale)
            * (1 - state["gripper"][:, 0]),
            "grasp": grasped,
            "open": grasped * terms["open"],
            "success": terms["success"],
        }
