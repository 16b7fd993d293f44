"""The base class of a task for an arm."""

import functools
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import mujoco
import numpy as np

from hylo_core import TaskSpec
from hylo_envs.control.controllers import CONTROL_HZ, choose_controller, xyzw
from hylo_envs.control.servos import Arm
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.task import Arrays, Key
from hylo_envs.robots import scene
from hylo_envs.robots.geometry import ArmGeometry
from hylo_envs.robots.revisions import choose_revision
from hylo_envs.robots.robot import PANDA, Robot
from hylo_envs.tasks.arm import variation
from hylo_envs.tasks.mujoco_task import MujocoTask

AT_REST = 0.05  # m/s
_START_SPREAD = 0.04  # rad, for each joint


def task_spec(name: str, instruction: str, max_steps: int) -> tuple[TaskSpec]:
    return (
        TaskSpec(id=f"mujoco/{name}", version="1", instruction=instruction, max_steps=max_steps),
    )


def length(vectors: np.ndarray) -> np.ndarray:
    """Return the `(n,)` lengths of `(n, 2)` or `(n, 3)` vectors."""
    return np.sqrt(functools.reduce(np.add, (vectors * vectors).T))


def nearness(distance: np.ndarray, half_at: float = 0.1) -> np.ndarray:
    """Return 1 at no distance. It is steep nearby, and never flat far away."""
    return half_at / (half_at + distance)


class ArmTask(MujocoTask):
    """Declare `props` and `own_state`, and write `arrange`, `observe`, `evaluate` and `reward`."""

    mjcf = Path(__file__).with_name("props.xml")
    props: ClassVar[tuple[str, ...]]  # the top-level bodies of `mjcf` to put on the table
    watched: ClassVar[tuple[str, ...]] = ()  # the bodies that get sensors
    sized: ClassVar[tuple[str, ...]] = ()  # the bodies that the param `size` scales
    own_state: ClassVar[dict[str, Key]]  # what follows the arm's keys
    Params = variation.ArmParams
    client_keywords = ("control_mode", "rotation_repr", "revision")
    control_hz = CONTROL_HZ
    cameras = ("front", "wrist")

    def __init__(
        self,
        control_mode: str = "eef_delta_pos",
        rotation_repr: str | None = None,
        robot: Robot | dict[str, Any] = PANDA,
        revision: int = 0,
    ) -> None:
        self.geometry, self.revision = ArmGeometry(Robot.read(robot)), choose_revision(revision)
        self.controller = choose_controller(
            self.geometry, control_mode, rotation_repr, self.revision
        )
        self.action = self.controller.space()
        joints = len(self.geometry.joints)
        self.state = {
            "joint_pos": Key(joints, "rad"),
            "joint_vel": Key(joints, "rad/s"),
            "eef_pos": Key(3, "m"),
            "eef_quat": Key(4, "xyzw"),
            "eef_vel": Key(3, "m/s"),
            "gripper": Key(1, "0 closed, 1 open"),
            **self.own_state,
        }
        # Under `true_`, the state without its noise.
        true_state = {f"true_{name}": key for name, key in self.state.items()}
        self.privileged = {**true_state, "joint_target": Key(joints, "rad"), **variation.KEYS}

    @functools.cached_property
    def scene(self) -> Any:
        assembled = scene.assemble(self.geometry, self.mjcf, self.props, self.watched)
        self.revision.apply_to(assembled)
        return assembled

    def build_model(self) -> mujoco.MjModel:
        return scene.compile_physics(self.scene)

    def build_looks(self) -> mujoco.MjModel:
        return self.scene.compile()

    def setup(self) -> None:
        model = self.physics.model
        self.arm = Arm(self.physics, self.geometry)
        props = np.flatnonzero(
            np.isin(model.body_rootid, [model.body(name).id for name in self.props])
        )
        sized = [model.body(name).id for name in self.sized]
        self.variation = variation.Variation(self, self.physics, props, sized)

    def start(self, slots: np.ndarray, params: Any, random: Random) -> None:
        self.variation.draw(slots, params, random)
        spread = random.uniform(-_START_SPREAD, _START_SPREAD, size=len(self.arm.home))
        self.arm.place(slots, self.arm.home + spread)
        self.arrange(slots, random)

    @abstractmethod
    def arrange(self, slots: np.ndarray, random: Random) -> None:
        """`put` the props of `slots` where they start."""

    def put(self, name: str, slots: np.ndarray, where: np.ndarray, yaw: Any = 0.0) -> None:
        """Move a free or mocap body to `(k, 3)` metres from the middle of the work."""
        physics, body = self.physics, self.physics.model.body(name)
        where = np.add(where, (self.geometry.robot.work_distance, 0, 0))
        quat = np.zeros((len(slots), 4))
        quat[:, 0], quat[:, 3] = np.cos(yaw / 2), np.sin(yaw / 2)
        if (mocap := body.mocapid[0]) >= 0:
            physics.mocap_pos[slots, mocap], physics.mocap_quat[slots, mocap] = where, quat
        else:
            first = physics.model.jnt_qposadr[body.jntadr[0]]
            physics.qpos[slots, first : first + 7] = np.concatenate([where, quat], axis=1)

    def position_of(self, mocap_body: str) -> np.ndarray:
        """Return a live `(n, 3)` view."""
        return self.physics.mocap_pos[:, self.physics.model.body(mocap_body).mocapid[0]]

    def derive(self, slots: np.ndarray) -> None:
        self.variation.write_model(slots)

    def act(self, actions: np.ndarray) -> None:
        actions, waiting = self.variation.delayed(actions)
        held = self.physics.ctrl[waiting]
        self.arm.drive(self.controller.steps(self.arm, actions[:, :-1]), (actions[:, -1:] + 1) / 2)
        self.physics.ctrl[waiting] = held

    def observe(self) -> Arrays:
        return {
            "joint_pos": self.arm.angles,
            "joint_vel": self.arm.speeds,
            "eef_pos": self.arm.pos,
            "eef_quat": xyzw(self.arm.quat),
            "eef_vel": self.arm.vel,
            "gripper": self.arm.opening(),
        }

    def distort(self, flat: np.ndarray) -> None:
        self.variation.add_noise(flat)

    def privileged_state(self) -> Arrays:
        true_state = {f"true_{name}": values for name, values in self.observe().items()}
        return {**true_state, "joint_target": self.arm.targets, **self.variation.privileged_state()}
