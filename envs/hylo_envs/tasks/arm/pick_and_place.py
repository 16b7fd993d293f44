"""Put the object that the instruction names in the tray that it names."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_envs.control.controllers import xyzw
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.task import Arrays, Key, Outcome, TermValues
from hylo_envs.tasks.arm.object_task import HALF_CUBE, Prop
from hylo_envs.tasks.arm.place_task import PlaceTask, placing_rewards
from hylo_envs.tasks.arm.task import ArmTask, length, task_spec
from hylo_envs.tasks.arm.variation import ObjectParams

OBJECTS = {"cube": "red cube", "blue_cube": "blue cube", "green_cylinder": "green cylinder"}
TRAYS = ("white_tray", "black_tray", "purple_tray")
PHRASES = (
    "Put the {} in the {}.",
    "Pick up the {} and place it in the {}.",
    "Move the {} into the {}.",
)
# An object's index and a tray's. Each object and each tray is in training, in two other pairs.
HELD_OUT = [(0, 2), (1, 0), (2, 1)]
TRAINED = [pair for pair in itertools.product(range(3), repeat=2) if pair not in HELD_OUT]
INSIDE, GAP = 0.04, 0.003  # m from a tray's middle, and above the table
_ROWS = np.array(list(itertools.permutations((-0.13, 0.0, 0.13))))  # m along y, in every order


class PickAndPlace(ArmTask):
    name = "mujoco.pick_and_place"
    tasks = task_spec("pick_and_place", "Put the named object in the named tray.", max_steps=150)
    expert = "hylo_envs.tasks.arm.experts:SortExpert"
    needs_gripper, Params, reward_terms = True, ObjectParams, PlaceTask.reward_terms
    props, watched, sized = (*OBJECTS, *TRAYS), tuple(OBJECTS), tuple(OBJECTS)
    own_state = {
        "objects_pos": Key(9, "m"),
        "objects_quat": Key(12, "xyzw"),
        "objects_grasped": Key(3, "flag"),
        "trays_pos": Key(9, "m"),
        "named_object": Key(3, "flag"),
        "named_tray": Key(3, "flag"),
    }

    def setup(self) -> None:
        super().setup()
        self.things = [Prop(self.physics, name) for name in OBJECTS]
        self.trays = [self.position_of(name) for name in TRAYS]
        self.said = self.array("said", 3, dtype=np.int64)  # the object, the tray and the phrase

    def arrange(self, slots: np.ndarray, random: Random) -> None:
        self.said[slots, :2] = random.choice(HELD_OUT if self.split == "heldout" else TRAINED)
        self.said[slots, 2] = random.integers(len(PHRASES))
        rest = HALF_CUBE * self.variation.size[slots]
        for names, x, z, turn in ((OBJECTS, -0.07, rest, math.pi / 4), (TRAYS, 0.07, 0 * rest, 0)):
            for name, y in zip(names, random.choice(_ROWS).T, strict=True):
                spread = random.uniform((-0.03, -0.008, 0), (0.03, 0.008, 0), size=3)
                where = np.column_stack([np.full_like(y, x), y, z]) + spread
                self.put(name, slots, where, yaw=random.uniform(-turn, turn))

    def instructions(self, slots: np.ndarray) -> list[str]:
        objects = list(OBJECTS.values())
        return [
            PHRASES[phrase].format(objects[thing], TRAYS[tray].replace("_", " "))
            for thing, tray, phrase in self.said[slots].tolist()
        ]

    def observe(self) -> Arrays:
        return super().observe() | {
            "objects_pos": np.hstack([each.pos for each in self.things]),
            "objects_quat": np.hstack([xyzw(each.quat) for each in self.things]),
            "objects_grasped": np.column_stack([each.is_grasped() for each in self.things]) * 1.0,
            "trays_pos": np.hstack(self.trays),
            "named_object": np.eye(3)[self.said[:, 0]],
            "named_tray": np.eye(3)[self.said[:, 1]],
        }

    def _are_in_trays(self, state: Arrays) -> np.ndarray:
        """Return `(n, objects, trays)` flags."""
        things, trays = (
            state[key].reshape(-1, 3, 3) / self.scale for key in ("objects_pos", "trays_pos")
        )
        is_down = things[..., 2] < math.sqrt(2) * HALF_CUBE * self.variation.size[:, None] + GAP
        ways = np.abs(things[:, :, None, :2] - trays[:, None, :, :2])
        return (np.maximum(ways[..., 0], ways[..., 1]) < INSIDE) & is_down[..., None]

    def evaluate(self, state: Arrays) -> Outcome:
        rows, (thing, tray, _) = np.arange(self.batch_size), self.said.T
        are_in = self._are_in_trays(state)
        are_left = np.column_stack([each.is_at_rest() & each.is_released() for each in self.things])
        is_placed = are_in[rows, thing, tray]
        are_in[rows, thing, tray] = False
        failures = {
            "dropped": np.any([each.has_fallen() for each in self.things], axis=0),
            "misplaced": (are_in & are_left[..., None]).any(axis=(1, 2)),
        }
        distance = length(self._named(state)["object_to_target"])
        return Outcome(is_placed & are_left[rows, thing], {"distance": distance}, failures)

    def _named(self, state: Arrays) -> Arrays:
        return about_the_named(state, HALF_CUBE * self.scale * self.variation.size)

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        is_placed = self._are_in_trays(state)[np.arange(self.batch_size), *self.said.T[:2]]
        return placing_rewards(self._named(state), outcome, is_placed, self.scale)


def about_the_named(state: Mapping[str, np.ndarray], rest_height: Any) -> Arrays:
    """Add the keys that a task with only the named object and the named tray would have."""
    rows = np.arange(len(state["named_object"]))
    thing, tray = (state[key].argmax(axis=1) for key in ("named_object", "named_tray"))
    position = state["objects_pos"].reshape(-1, 3, 3)[rows, thing]
    target = state["trays_pos"].reshape(-1, 3, 3)[rows, tray]
    target[:, 2] = rest_height
    return dict(state) | {
        "eef_to_object": position - state["eef_pos"],
        "grasped": state["objects_grasped"][rows, thing, None],
        "object_to_target": target - position,
    }
