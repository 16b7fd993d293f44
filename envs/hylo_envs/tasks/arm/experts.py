"""Scripted solutions of the arm tasks. They keep no memory, so they can take over at any step."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core import EnvSpec, TaskSpec
from hylo_envs.control.controllers import MAX_MOVE, choose_controller
from hylo_envs.control.servos import Arm, shortened
from hylo_envs.engine.expert import Expert
from hylo_envs.physics.cpu import CpuPhysics
from hylo_envs.robots import scene
from hylo_envs.robots.geometry import ArmGeometry
from hylo_envs.robots.revisions import choose_revision
from hylo_envs.robots.robot import PANDA, Robot
from hylo_envs.tasks.arm.place_task import CLEARANCE
from hylo_envs.tasks.arm.task import ArmTask, length

type State = Mapping[str, np.ndarray]
type Motion = tuple[np.ndarray, Any]  # the hand's `(n, 3)` way to go, and the gripper's command
OPEN, CLOSED = 1.0, -1.0
_UP = np.array([0.0, 0.0, 1.0])


class ArmExpert(Expert):
    """Write `plan`. It is carried out in the env's control mode."""

    top_move = 0.03  # m a step

    def __init__(
        self,
        spec: EnvSpec,
        task: TaskSpec,
        robot: Robot | dict[str, Any] = PANDA,
        revision: int = 0,
    ) -> None:
        super().__init__(spec, task)
        assert spec.action.semantics
        mode, form = spec.action.semantics.control_mode, spec.action.semantics.rotation_repr
        self._geometry = ArmGeometry(Robot.read(robot))
        self._controller = choose_controller(self._geometry, mode, form, choose_revision(revision))
        self._model = scene.compile_physics(scene.assemble(self._geometry, ArmTask.mjcf, (), ()))
        self._twin: tuple[CpuPhysics, Arm] | None = None

    @abstractmethod
    def plan(self, state: State) -> Motion: ...

    def __call__(self, state: State, starts: np.ndarray) -> np.ndarray:
        way, gripper = self.plan(state)
        move = shortened(0.7 * way - 0.015 * state["eef_vel"], min(self.top_move, MAX_MOVE))
        values = self._controller.values(self._arm_at(state["joint_pos"]), move)
        return np.column_stack([values, np.broadcast_to(gripper, len(move))])

    def _arm_at(self, angles: np.ndarray) -> Arm:
        """Pose a copy of the arm, for its kinematics."""
        if not self._twin or len(self._twin[1].angles) != len(angles):
            physics = CpuPhysics(self._model, len(angles), substeps=1, threads=1)
            self._twin = physics, Arm(physics, self._geometry)
        physics, arm = self._twin
        if self._controller.mode != "eef_delta_pos":  # which needs none
            arm.angles[...] = angles
            physics.refresh(np.arange(len(angles)))
        return arm


def _from_above(way: np.ndarray, height: float, slack: float) -> np.ndarray:
    """Bend `way`: rise to `height` above its end, cross, and descend once within `slack`."""
    across = length(way[:, :2])
    above = (4 * (across - slack)).clip(0, height)
    rise = way[:, 2] + above
    pace = (1 - (rise - 0.01) / 0.02).clip(0, 1)  # no sweeping across while it is too low
    return np.column_stack([way[:, :2] * pace[:, None], rise])


def _choose(mask: np.ndarray, plan: Motion, otherwise: Motion) -> Motion:
    return np.where(mask[:, None], plan[0], otherwise[0]), np.where(mask, plan[1], otherwise[1])


def _grasp(state: State, carry: np.ndarray, above: float = 0.0, opening: float = OPEN) -> Motion:
    """Grasp the object `above` its centre, and then go the way `carry`."""
    way = state["eef_to_object"] + above * _UP
    approach = _from_above(way, 0.07, 0.006), np.where(length(way) < 0.01, CLOSED, opening)
    return _choose(state["grasped"][:, 0] > 0.5, (carry, CLOSED), approach)


class ReachExpert(ArmExpert):
    def plan(self, state: State) -> Motion:
        return state["eef_to_target"], OPEN


class PickExpert(ArmExpert):
    def plan(self, state: State) -> Motion:
        return _grasp(state, state["object_to_target"])


class DrawerExpert(ArmExpert):
    def plan(self, state: State) -> Motion:
        return _grasp(state, state["object_to_target"], opening=0.2)


class PlaceExpert(ArmExpert):
    def plan(self, state: State) -> Motion:
        way = state["object_to_target"]
        # Off the table first, and onto the target only when exactly above it.
        carry = _from_above(way, CLEARANCE, 0.002)
        carry[:, 2] = np.maximum(carry[:, 2], -0.015)
        is_placed = (length(way[:, :2]) < 0.008) & (np.abs(way[:, 2]) < 0.002)
        below_object = state["eef_to_object"][:, 2:]
        to_climb = below_object + 0.15  # m, to end up that far above it
        rise = to_climb.clip(0, 0.05) * _UP
        leave = np.where(state["gripper"] > 0.9, rise, 0.0), OPEN
        return _choose(is_placed, leave, _grasp(state, carry, above=self.grasp_height(state)))

    def grasp_height(self, state: State) -> Any:
        return 0.0


class PegExpert(PlaceExpert):
    def grasp_height(self, state: State) -> Any:
        """Near the top, so that the fingers stay clear of the socket and the palm of the peg."""
        return state["target_pos"][:, 2:] - 0.012


class PushExpert(ArmExpert):
    """Pushes with closed fingers, along the line from the target through the cube's centre."""

    def plan(self, state: State) -> Motion:
        to_cube, way = state["eef_to_object"], state["object_to_target"] * (1, 1, 0)
        left = length(way)
        heading = way / np.maximum(left, 1e-6)[:, None]
        behind = (to_cube * heading).sum(axis=1)
        aside = to_cube - behind[:, None] * heading  # to the line, at the cube's height
        push = heading * np.minimum(left, 0.012)[:, None] + 1.5 * aside
        is_lined_up = (behind > 0.015) & (length(aside) < 0.015)
        approach = _from_above(to_cube - 0.06 * heading, 0.06, 0.02)
        way = np.where(is_lined_up[:, None], push, approach)
        return np.where(left[:, None] < 0.018, 0.0, way), CLOSED
