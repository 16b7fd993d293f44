"""The base class of a task in which the arm brings one object to a target."""

import math
from abc import abstractmethod
from typing import ClassVar

import mujoco
import numpy as np

from hylo_core import Goal
from hylo_envs.control.controllers import xyzw
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Gain, Term
from hylo_envs.engine.task import Arrays, Key, Outcome, TermValues
from hylo_envs.physics.protocol import Physics
from hylo_envs.tasks.arm.task import AT_REST, ArmTask, length, nearness
from hylo_envs.tasks.arm.variation import ArmParams, ObjectParams

HALF_CUBE = 0.02  # m
_STILL_SPIN = 1.0  # rad/s
_BELOW_TABLE = -0.05  # m


def object_goal(tolerance: float, *, grasped: bool) -> Goal:
    """Return the goal of an ObjectTask whose object must rest near the target, held or not."""
    return Goal(
        achieved="object_pos",
        desired="target_pos",
        tolerance=tolerance,
        derived=("object_to_target",),
        below={"object_vel": AT_REST, "object_spin": _STILL_SPIN},
        flags={"grasped": grasped},
    )


class Prop:
    """Live `(n, …)` views of a watched body, in the base frame. `quat` is wxyz."""

    def __init__(self, physics: Physics, name: str, role: str = "") -> None:
        """With two arms, `role` says whose grasp and touch it tells of."""
        self.pos, self.quat, self.vel, self.spin = (
            physics.sensor(f"{name}/{quantity}") for quantity in ("pos", "quat", "vel", "spin")
        )
        touch = f"{name}/{role}/" if role else f"{name}/"
        self._touched = physics.sensor(f"{touch}touched")
        self._left = self._right = np.zeros_like(self.pos)  # of an arm with no fingers
        if mujoco.mj_name2id(physics.model, mujoco.mjtObj.mjOBJ_SENSOR, f"{touch}left") >= 0:
            self._left, self._right = (physics.sensor(touch + side) for side in ("left", "right"))

    def is_grasped(self) -> np.ndarray:
        """The fingers press on opposite sides. Resting both on top of it is no grasp."""
        x, y, z = (self._left * self._right).T
        return x + y + z < -0.5

    def is_released(self) -> np.ndarray:
        return self._touched[:, 0] == 0

    def is_at_rest(self) -> np.ndarray:
        return (length(self.vel) < AT_REST) & (length(self.spin) < _STILL_SPIN)

    def has_fallen(self) -> np.ndarray:
        return self.pos[:, 2] < _BELOW_TABLE


class ObjectTask(ArmTask):
    """The object is the first of `watched`. Write `arrange`, `target` and `is_done`."""

    Params: type[ArmParams] = ObjectParams
    needs_gripper = True
    own_state: ClassVar[dict[str, Key]] = {
        "object_pos": Key(3, "m"),
        "object_quat": Key(4, "xyzw"),
        "object_vel": Key(3, "m/s"),
        "object_spin": Key(3, "rad/s"),
        "eef_to_object": Key(3, "m"),
        "grasped": Key(1, "flag"),
        "target_pos": Key(3, "m"),
        "object_to_target": Key(3, "m"),
    }
    reward_terms = {
        "reach": Gain(1.0),
        "grasp": Gain(0.5),
        "carry": Gain(4.0),
        "success": Gain(1.0),
        "dropped": Term(-2.0),
    }

    def setup(self) -> None:
        super().setup()
        self.object = Prop(self.physics, self.watched[0])

    def put_cube(self, name: str, slots: np.ndarray, where: np.ndarray, random: Random) -> None:
        """Rest a cube on the table at `(k, 2)` metres from the middle of the work, at any yaw."""
        where = np.column_stack([where, self.rest_height(slots)])
        self.put(name, slots, where, yaw=random.uniform(-math.pi / 4, math.pi / 4))

    def rest_height(self, slots: np.ndarray) -> np.ndarray:
        """Return the height of the centre of a cube, or of the user's object, as `put` takes it."""
        if self.objects:
            return self.objects.rest_height(slots) / self.scale
        return HALF_CUBE * self.variation.size[slots]

    @abstractmethod
    def target(self) -> np.ndarray:
        """Return where the object's centre belongs: `(n, 3)` metres."""

    @abstractmethod
    def is_done(self, state: Arrays, distance: np.ndarray) -> np.ndarray:
        """Return the `(n,)` slots that succeed if the object is at rest too.

        `distance` is to the target, in metres at full scale, as `put` takes them.
        """

    def observe(self) -> Arrays:
        prop, target = self.object, self.target()
        state = super().observe() | {
            "object_pos": prop.pos,
            "object_quat": xyzw(prop.quat),
            "object_vel": prop.vel,
            "object_spin": prop.spin,
            "eef_to_object": prop.pos - self.arm.pos,
            "grasped": prop.is_grasped()[:, None].astype(float),
            "target_pos": target,
            "object_to_target": target - prop.pos,
        }
        return state | {"object_kind": self.objects.kinds()} if self.objects else state

    def evaluate(self, state: Arrays) -> Outcome:
        distance = length(state["object_to_target"])
        success = self.is_done(state, distance / self.scale) & self.object.is_at_rest()
        return Outcome(success, {"distance": distance}, {"dropped": self.object.has_fallen()})

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        return carrying_rewards(state, outcome, self.scale)


def carrying_rewards(state: Arrays, outcome: Outcome, scale: float) -> TermValues:
    grasped = state["grasped"][:, 0]
    return {
        "reach": nearness(length(state["eef_to_object"]) / scale),
        "grasp": grasped,
        "carry": grasped * nearness(outcome.info["distance"] / scale),
        "success": outcome.success,
        "dropped": outcome.failures["dropped"],
    }
