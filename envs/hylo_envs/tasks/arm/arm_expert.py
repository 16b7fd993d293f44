"""The base class of an arm's expert. It keeps no memory, so it can take over at any step."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from hylo_core import EnvSpec, TaskSpec
from hylo_envs.control.arm import Arm, shortened
from hylo_envs.control.controllers import MAX_MOVE, EefDeltaPos
from hylo_envs.control.station import Station
from hylo_envs.engine.expert import Expert
from hylo_envs.physics.cpu import CpuPhysics
from hylo_envs.robots import scene
from hylo_envs.robots.objects import read_objects
from hylo_envs.robots.robot import PANDA
from hylo_envs.tasks.arm.task import ArmTask, length

type State = Mapping[str, np.ndarray]
type Motion = tuple[np.ndarray, Any]  # the hand's `(n, 3)` way to go, and the gripper's command
OPEN, CLOSED = 1.0, -1.0
UP = np.array([0.0, 0.0, 1.0])
_CUBE, _AROUND_A_CUBE = 0.04, 0.09  # m between the fingers
_CLEAR_OF_THE_JAW = 0.016  # m further from a fixed jaw than a cube that is held


class ArmExpert(Expert):
    """Write `plan`. It is carried out in the env's control mode, on the env's robot.

    Its lengths are metres at full scale, in the state too, so one plan suits arms of every size.
    """

    roles: ClassVar[tuple[str, ...]] = ("",)
    top_move = 0.03  # m a step

    def __init__(
        self,
        spec: EnvSpec,
        task: TaskSpec,
        robot: Any = PANDA,
        revision: int = 0,
        gripper: Any = None,
        actuators: str = "tuned",
        objects: Any = None,
    ) -> None:
        super().__init__(spec, task)
        said = spec.action.semantics
        mode, form = (said.control_mode, said.rotation_repr) if said else ("joint_torque", None)
        # Whether servos or motors move the hand makes no difference to its actions.
        actuators = "tuned" if mode.startswith("eef") else actuators
        self.station = Station(
            self.roles, robot, gripper, actuators, "servos", mode, form, revision
        )
        self.shapes = [] if objects is None else read_objects(objects)
        self._lengths = [
            key for key, unit in spec.observation.units.items() if unit in ("m", "m/s")
        ]
        self._jaw_sides = [m.geometry.fixed_jaw_side * m.facing for m in self.station.mounts]
        self._twin: tuple[CpuPhysics, list[Arm]] | None = None

    def plan(self, state: State) -> Motion:
        """Return the hand's `(n, 3)` way to go, and the gripper's command, from -1 to 1."""
        raise NotImplementedError(f"{type(self).__name__} must define plan().")

    def plans(self, state: State) -> Sequence[Motion]:
        """Return a plan for each arm."""
        return [self.plan(state)]

    def grasp(
        self,
        way: np.ndarray,
        is_held: np.ndarray,
        carry: np.ndarray,
        gap: Any = _AROUND_A_CUBE,
        arm: int = 0,
        within: Any = 0.01,
        thickness: Any = _CUBE,
    ) -> Motion:
        """Come down on what is `way` from the hand, with the fingers `gap` apart, and close.

        They close once the hand is `within` that of it. A fixed jaw needs its `thickness`.
        Where the `(n, 1)` flags `is_held` are set, go the way `carry`.
        """
        if side := self._jaw_sides[arm]:  # keep the fixed jaw clear, until it is beside the object
            clear = _CLEAR_OF_THE_JAW * ((-way[:, 2] - 0.004) / 0.012).clip(0, 1)
            way = way - np.multiply.outer(clear + (thickness - _CUBE) / 2, (0, side, 0))
        command = np.where(length(way) < within, CLOSED, self.opening(gap, arm))
        return choose(is_held[:, 0] > 0.5, (carry, CLOSED), (from_above(way, 0.07, 0.006), command))

    def opening(self, gap: Any = _AROUND_A_CUBE, arm: int = 0) -> Any:
        """Return the command that puts the fingers `gap` apart, or as far as they go."""
        gripper = self.station.mounts[arm].geometry.gripper
        assert gripper
        return np.minimum(2 * gap * self.station.scale / gripper.width - 1, OPEN)

    def __call__(self, state: State, starts: np.ndarray) -> np.ndarray:
        scale, columns = self.station.scale, []
        state = dict(state) | {key: state[key] / scale for key in self._lengths}
        for (mount, controller, _), arm, (way, gripper) in zip(
            self.station.parts, self._arms_at(state), self.plans(state), strict=True
        ):
            move = 0.7 * way - 0.015 * state[mount.named("eef_vel", "_")]
            columns.append(
                controller.values(arm, shortened(move, min(self.top_move, MAX_MOVE)) * scale)
            )
            if arm.fingers:
                columns.append(np.broadcast_to(gripper, len(move)))
        return np.column_stack(columns)

    def _arms_at(self, state: State) -> list[Arm]:
        """Pose a copy of each arm, for its kinematics and its dynamics."""
        mounts, count = self.station.mounts, len(next(iter(state.values())))
        if not self._twin or len(self._twin[0].qpos) != count:
            model = self._twin[0].model if self._twin else self._compile_arms()
            physics = CpuPhysics(model, count, substeps=1, threads=1)
            self._twin = physics, [Arm(physics, mount) for mount in mounts]
        physics, arms = self._twin
        if type(self.station.parts[0].controller) is not EefDeltaPos:  # which needs neither
            for arm, mount in zip(arms, mounts, strict=True):
                arm.angles[...] = state[mount.named("joint_pos", "_")]
                arm.speeds[...] = state[mount.named("joint_vel", "_")]
            physics.refresh(np.arange(count))
        return arms

    def _compile_arms(self) -> Any:
        no_props = scene.load_props(ArmTask.mjcf, (), 1)
        return scene.compile_physics(scene.assemble(self.station.mounts, no_props, ()))


def from_above(way: np.ndarray, height: float, slack: float) -> np.ndarray:
    """Bend `way`: rise to `height` above its end, cross, and descend once within `slack`."""
    across = length(way[:, :2])
    above = (4 * (across - slack)).clip(0, height)
    rise = way[:, 2] + above
    pace = (1 - (rise - 0.01) / 0.02).clip(0, 1)  # no sweeping across while it is too low
    return np.column_stack([way[:, :2] * pace[:, None], rise])


def choose(mask: np.ndarray, plan: Motion, otherwise: Motion) -> Motion:
    return np.where(mask[:, None], plan[0], otherwise[0]), np.where(mask, plan[1], otherwise[1])
