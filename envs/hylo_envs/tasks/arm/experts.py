"""Scripted solutions of the arm tasks."""

import functools
from typing import Any

import numpy as np

from hylo_envs.tasks.arm.arm_expert import (
    CLOSED,
    OPEN,
    UP,
    ArmExpert,
    Motion,
    State,
    choose,
    from_above,
)
from hylo_envs.tasks.arm.grasps import GraspFinder
from hylo_envs.tasks.arm.hand_over import MEETING, grip_of
from hylo_envs.tasks.arm.object_task import HALF_CUBE
from hylo_envs.tasks.arm.pick_and_place import about_the_named
from hylo_envs.tasks.arm.place_task import CLEARANCE
from hylo_envs.tasks.arm.task import length

_BETWEEN_NEIGHBOURS = 0.075  # m that the fingers open, so that they miss the next object


class ReachExpert(ArmExpert):
    def plan(self, state: State) -> Motion:
        return state["eef_to_target"], OPEN


class PickExpert(ArmExpert):
    def plan(self, state: State) -> Motion:
        way, is_held, carry = state["eef_to_object"], state["grasped"], state["object_to_target"]
        if not self.shapes:
            return self.grasp(way, is_held, carry)
        kinds, scale = state["object_kind"].argmax(axis=1), self.station.scale
        grasps = [
            self._finders[k](quat) for k, quat in zip(kinds, state["object_quat"], strict=True)
        ]
        offsets, gaps, spans = (np.array(each) / scale for each in zip(*grasps, strict=True))
        # Closing fingers shift a rim or a long object, which is no reason to open them again.
        is_closing = 2 * state["gripper"][:, 0] - 1 < self.opening(gaps - 0.006)
        return self.grasp(
            way + offsets, is_held, carry, gaps, within=0.008 + 0.02 * is_closing, thickness=spans
        )

    @functools.cached_property
    def _finders(self) -> list[GraspFinder]:
        gripper = self.station.mounts[0].geometry.gripper
        assert gripper
        return [GraspFinder(shape, gripper) for shape in self.shapes]


class DrawerExpert(ArmExpert):
    def plan(self, state: State) -> Motion:
        way, is_held, carry = state["eef_to_object"], state["grasped"], state["object_to_target"]
        return self.grasp(way, is_held, carry, gap=0.048, thickness=0.02)


class PlaceExpert(ArmExpert):
    def plan(self, state: State) -> Motion:
        way = state["object_to_target"]
        # Off the table first, and onto the target only when exactly above it.
        carry = from_above(way, CLEARANCE, 0.002)
        carry[:, 2] = np.maximum(carry[:, 2], -0.015)
        is_placed = (length(way[:, :2]) < 0.008) & (np.abs(way[:, 2]) < 0.002)
        below_object = state["eef_to_object"][:, 2:]
        to_climb = below_object + 0.15  # m, to end up that far above it
        rise = to_climb.clip(0, 0.05) * UP
        opening = self.opening()
        leave = np.where(state["gripper"] > 0.45 * (opening + 1), rise, 0.0), opening
        to_grip = state["eef_to_object"] + self.grasp_height(state) * UP
        return choose(is_placed, leave, self.grasp(to_grip, state["grasped"], carry))

    def grasp_height(self, state: State) -> Any:
        return 0.0


class PegExpert(PlaceExpert):
    def grasp_height(self, state: State) -> Any:
        """Near the top, so that the fingers stay clear of the socket and the palm of the peg."""
        return state["target_pos"][:, 2:] - 0.012


class SortExpert(ArmExpert):
    def plan(self, state: State) -> Motion:
        state = about_the_named(state, HALF_CUBE)
        way = state["object_to_target"]
        is_placed = (length(way[:, :2]) < 0.02) & (way[:, 2] > -0.008)
        leave = (1 - state["grasped"]) * 0.05 * UP, self.opening(_BETWEEN_NEIGHBOURS)
        carry = from_above(way, 0.065, 0.004)  # over the other objects
        fetch = self.grasp(state["eef_to_object"], state["grasped"], carry, _BETWEEN_NEIGHBOURS)
        return choose(is_placed, leave, fetch)


class HandOverExpert(ArmExpert):
    roles = ("left", "right")

    def plans(self, state: State) -> list[Motion]:
        meeting = self.station.middle / self.station.scale + MEETING
        to_meeting, has_passed = meeting - state["object_pos"], state["passed"][:, 0] > 0.5
        to_left_grip, to_right_grip = state["left_eef_to_grip"], state["right_eef_to_grip"]
        give = self.grasp(to_left_grip, state["left_grasped"], to_meeting)
        grip, opening = grip_of(self.station), self.opening()
        is_open = (state["left_gripper"] > 0.35 * (opening + 1)) & (state["left_grasped"] < 0.5)
        is_clear = to_left_grip[:, 2:] < -0.045
        rest = np.add(meeting, (-grip - 0.08, 0, 0.1)) - state["left_eef_pos"]
        let_go = np.where(is_clear, rest, is_open * 0.05 * UP), opening
        wait = np.add(meeting, (grip, 0, 0.09)) - state["right_eef_pos"], self.opening(arm=1)
        carry = has_passed[:, None] * is_clear * state["object_to_target"]
        take = self.grasp(to_right_grip, state["right_grasped"], carry, arm=1)
        return [
            choose(has_passed, let_go, give),
            choose(has_passed | (length(to_meeting) < 0.02), take, wait),
        ]


class PushExpert(ArmExpert):
    """Pushes with closed fingers, along the line from the target through the cube's centre."""

    @functools.cached_property
    def _bulk(self) -> float:
        """How much wider than closed fingers the end of a bare arm is."""
        geometry = self.station.mounts[0].geometry
        return 0.0 if geometry.gripper else geometry.flange_radius / self.station.scale

    def plan(self, state: State) -> Motion:
        to_cube, way = state["eef_to_object"], state["object_to_target"] * (1, 1, 0)
        left = length(way)
        heading = way / np.maximum(left, 1e-6)[:, None]
        behind = (to_cube * heading).sum(axis=1)
        aside = to_cube - behind[:, None] * heading  # to the line, at the cube's height
        push = heading * np.minimum(left, 0.012)[:, None] + 1.5 * aside
        is_lined_up = (behind > 0.015) & (length(aside) < 0.015)
        approach = from_above(to_cube - (0.06 + self._bulk) * heading, 0.06, 0.02)
        way = np.where(is_lined_up[:, None], push, approach)
        return np.where(left[:, None] < 0.018, 0.0, way), CLOSED
