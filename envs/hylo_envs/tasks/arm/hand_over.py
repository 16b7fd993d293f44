"""One arm picks up a baton and passes it, in the air, to the other."""

from typing import Any

import numpy as np

from hylo_envs.control.controllers import xyzw
from hylo_envs.control.station import Station
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Gain, Term
from hylo_envs.engine.task import Arrays, Key, Outcome, TermValues
from hylo_envs.tasks.arm.object_task import Prop
from hylo_envs.tasks.arm.task import ArmTask, length, nearness, task_spec
from hylo_envs.tasks.arm.variation import MassParams

TOLERANCE = 0.03  # m
MEETING = np.array([0.0, 0.0, 0.1])  # m from the middle of the table, where the rewards lead
_LYING, _IN_THE_AIR = 0.02, 0.05  # m, of the baton's middle


def grip_of(station: Station) -> float:
    """Return the metres from the baton's middle to where it is held. Bulky hands need more."""
    return station.between / station.scale / 2 - 0.035


class HandOver(ArmTask):
    name = "mujoco.hand_over"
    tasks = task_spec(
        "hand_over",
        "Pass the orange baton from the left arm to the right, and hold it at the green target.",
        max_steps=200,
    )
    expert = "hylo_envs.tasks.arm.experts:HandOverExpert"
    roles, needs_gripper, Params = ("left", "right"), True, MassParams
    props, watched = ("baton", "target"), ("baton",)
    own_state = {
        "object_pos": Key(3, "m"),
        "object_quat": Key(4, "xyzw"),
        "object_vel": Key(3, "m/s"),
        "left_eef_to_grip": Key(3, "m"),
        "right_eef_to_grip": Key(3, "m"),
        "left_grasped": Key(1, "flag"),
        "right_grasped": Key(1, "flag"),
        "passed": Key(1, "flag"),
        "target_pos": Key(3, "m"),
        "object_to_target": Key(3, "m"),
    }
    reward_terms = {
        "reach": Gain(1.0),
        "offer": Gain(2.0),
        "take": Gain(2.0),
        "carry": Gain(4.0),
        "success": Gain(1.0),
        "dropped": Term(-2.0),
    }

    def load_props(self) -> Any:
        props = super().load_props()
        props.body("baton").first_geom().size[0] = (grip_of(self.station) + 0.025) * self.scale
        return props

    def setup(self) -> None:
        super().setup()
        self.given, self.taken = (Prop(self.physics, "baton", role) for role in self.roles)
        self.target, self.passed = self.position_of("target"), self.array("passed", dtype=bool)

    def arrange(self, slots: np.ndarray, random: Random) -> None:
        baton = random.uniform((-0.11, -0.1, _LYING), (-0.03, 0.1, _LYING), size=3)
        self.put("baton", slots, baton, yaw=random.uniform(-0.25, 0.25))
        self.put("target", slots, random.uniform((0.06, -0.1, 0.08), (0.12, 0.1, 0.18), size=3))

    def after_physics(self) -> None:
        is_up = self.given.pos[:, 2] > _IN_THE_AIR * self.scale
        self.passed |= self.given.is_grasped() & self.taken.is_grasped() & is_up

    def observe(self) -> Arrays:
        baton, (left, right) = self.given, self.arms
        w, x, y, z = baton.quat.T
        along = np.column_stack([0.5 - y * y - z * z, x * y + w * z, x * z - w * y])
        to_grip = 2 * grip_of(self.station) * self.scale * along
        return super().observe() | {
            "object_pos": baton.pos,
            "object_quat": xyzw(baton.quat),
            "object_vel": baton.vel,
            "left_eef_to_grip": baton.pos - to_grip - left.pos,
            "right_eef_to_grip": baton.pos + to_grip - right.pos,
            "left_grasped": self.given.is_grasped()[:, None].astype(float),
            "right_grasped": self.taken.is_grasped()[:, None].astype(float),
            "passed": self.passed[:, None].astype(float),
            "target_pos": self.target,
            "object_to_target": self.target - baton.pos,
        }

    def evaluate(self, state: Arrays) -> Outcome:
        distance, baton = length(state["object_to_target"]), self.taken
        is_held = self.passed & baton.is_grasped() & self.given.is_released()
        success = is_held & (distance < TOLERANCE * self.scale) & baton.is_at_rest()
        is_down_again = self.passed & (baton.pos[:, 2] < 1.2 * _LYING * self.scale)
        return Outcome(
            success, {"distance": distance}, {"dropped": baton.has_fallen() | is_down_again}
        )

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        def near(way: np.ndarray) -> np.ndarray:
            return nearness(length(way) / self.scale)

        given, taken = state["left_grasped"][:, 0], state["right_grasped"][:, 0]
        to_meeting = self.station.middle + MEETING * self.scale - state["object_pos"]
        before = {
            "reach": near(state["left_eef_to_grip"]),
            "offer": given * near(to_meeting),
            "take": given * near(state["right_eef_to_grip"]),
        }
        return {
            **{name: np.where(self.passed, 1.0, value) for name, value in before.items()},
            "carry": self.passed * taken * (1 - given) * near(state["object_to_target"]),
            "success": outcome.success,
            "dropped": outcome.failures["dropped"],
        }
