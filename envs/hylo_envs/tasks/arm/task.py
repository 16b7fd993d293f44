"""The base class of a task for an arm."""

import functools
from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import mujoco
import numpy as np

from hylo_core import ConfigError, TaskSpec
from hylo_core.protocol.contracts import SHOWCASE
from hylo_envs.control.arm import Arm
from hylo_envs.control.controllers import CONTROL_HZ, HandController
from hylo_envs.control.hand_goals import HandGoals
from hylo_envs.control.station import Station, measure
from hylo_envs.engine.cameras import Camera
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.task import Arrays, Key
from hylo_envs.robots import decor, scene
from hylo_envs.robots.objects import put_in, read_objects
from hylo_envs.robots.robot import PANDA
from hylo_envs.robots.summary import summarise
from hylo_envs.sensing.filming import Filming
from hylo_envs.tasks.arm import variation
from hylo_envs.tasks.arm.own_objects import OwnObjects
from hylo_envs.tasks.arm.visual_variation import VisualVariation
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
    roles: ClassVar[tuple[str, ...]] = ("",)  # one arm. Two are ("left", "right")
    needs_gripper: ClassVar[bool] = False
    takes_objects: ClassVar[bool] = False  # whether `objects` may replace the prop "cube"
    Params: type[variation.ArmParams] = variation.ArmParams
    client_keywords = ("control_mode", "rotation_repr", "revision", "actuators", "controller")
    file_keywords = ("robot", "gripper", "objects")
    control_hz = CONTROL_HZ
    usual_renderer = "batch"

    def __init__(
        self,
        control_mode: str = "eef_delta_pos",
        rotation_repr: str | None = None,
        robot: Any = PANDA,
        revision: int = 0,
        gripper: Any = None,
        actuators: str = "tuned",
        controller: str = "servos",
        objects: Any = None,
    ) -> None:
        if objects is not None and not self.takes_objects:
            raise ConfigError(f"{self.name} needs its own props, so it takes no objects.")
        self.station = station = Station(
            self.roles, robot, gripper, actuators, controller, control_mode, rotation_repr, revision
        )
        if self.needs_gripper and not station.has_grippers:
            raise ConfigError(
                f"{self.name} needs a gripper, and this robot has no finger that moves. Attach "
                'one, as in gripper="robotiq_2f85".'
            )
        self.scale = station.scale  # of the props, their layout and the tolerances
        self.shapes = [] if objects is None else read_objects(objects)
        self.action = station.space()
        self.action_labels = () if self.action.semantics else station.labels()
        self.cameras = ("front", *(mount.named("wrist", "_") for mount in station.mounts), SHOWCASE)
        self._keys = [part.keys() for part in station.parts]
        self.state = {
            name: key for keys in (*self._keys, self.own_state) for name, key in keys.items()
        }
        if self.shapes:
            self.Params, self.state["object_kind"] = (
                variation.MassParams,
                Key(len(self.shapes), "flag"),
            )
        if self.goal:
            self.goal = self.goal.model_copy(update={"tolerance": self.goal.tolerance * self.scale})
        # Under `true_`, the state without its noise.
        self.privileged = {f"true_{name}": key for name, key in self.state.items()}
        for mount in station.mounts:
            unit = "N m" if mount.actuators.are_motors else "rad"
            self.privileged[mount.named("joint_target", "_")] = Key(
                len(mount.geometry.joints), unit
            )
        self.privileged |= variation.KEYS

    def parts(self) -> dict[str, dict[str, Any]]:
        return {
            part.mount.role or "arm": summarise(part.mount.geometry)
            | {"actions": [each.label for each in part.dimensions()], "state": list(part.keys())}
            for part in self.station.parts
        }

    def load_props(self) -> Any:
        """Return an MjSpec of the props, at the arm's scale."""
        props = scene.load_props(self.mjcf, self.props, self.scale)
        if self.shapes:
            put_in(props, "cube", self.shapes)
        return props

    @functools.cached_property
    def scene(self) -> Any:
        assembled = scene.assemble(self.station.mounts, self.load_props(), self.watched)
        self.station.revision.apply_to(assembled)
        return assembled

    def build_model(self) -> mujoco.MjModel:
        return scene.compile_physics(self.scene)

    def build_looks(self) -> mujoco.MjModel:
        decor.add_spares(looks := self.scene.copy())
        return looks.compile()

    def dresser(self) -> VisualVariation:
        return self._looks

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        if camera == SHOWCASE:
            return self._showcase.images("front", Camera(size=(height, width)), slots)["front"]
        return super().render(camera, width, height, slots)

    @functools.cached_property
    def _showcase(self) -> Filming:
        decor.beautify(looks := self.scene.copy())
        return self.film_in(looks.compile(), None)

    def setup(self) -> None:
        model, mounts = self.physics.model, self.station.mounts
        self.arms = [Arm(self.physics, mount) for mount in mounts]
        self.arm = self.arms[0]
        self._goals = [
            HandGoals(arm, self.array(mount.named("hand_goal"), 7))
            for arm, mount in zip(self.arms, mounts, strict=True)
            if self.station.is_operational
        ]
        props = np.flatnonzero(
            np.isin(model.body_rootid, [model.body(name).id for name in self.props])
        )
        sized = [model.body(name).id for name in self.sized]
        self.variation = variation.Variation(self, self.physics, props, sized)
        self._looks = VisualVariation(self, self.station.middle, self.scale)
        self.objects = OwnObjects(self, "cube", self.shapes) if self.shapes else None

    def start(self, slots: np.ndarray, params: Any, random: Random) -> None:
        self.variation.draw(slots, params, random)
        self._looks.draw(slots, params)
        for arm in self.arms:
            spread = random.uniform(-_START_SPREAD, _START_SPREAD, size=len(arm.home))
            arm.place(slots, arm.home + spread)
        if self.objects:
            self.objects.draw(slots, random)
        self.arrange(slots, random)

    @abstractmethod
    def arrange(self, slots: np.ndarray, random: Random) -> None:
        """`put` the props of `slots` where they start."""

    def put(self, name: str, slots: np.ndarray, where: np.ndarray, yaw: Any = 0.0) -> None:
        """Move a free or mocap body to `(k, 3)` metres from the middle of the work.

        They are metres at full scale, so a small arm gets a smaller layout.
        """
        physics, body = self.physics, self.physics.model.body(name)
        where = np.multiply(where, self.scale) + self.station.middle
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
        if self.objects:
            self.objects.write_model(slots, self.variation.mass[slots])

    def act(self, actions: np.ndarray) -> None:
        actions, waiting = self.variation.delayed(actions)
        commands = (
            [self.physics.ctrl, *(goals.poses for goals in self._goals)] if waiting.size else []
        )
        held = [each[waiting] for each in commands]
        for index, (_, controller, columns) in enumerate(self.station.parts):
            arm = self.arms[index]
            if self._goals and isinstance(controller, HandController):
                self._goals[index].aim(*controller.twist(arm, actions[:, columns]))
            else:
                controller.apply(arm, actions[:, columns])
            if arm.fingers:
                arm.fingers.drive((actions[:, columns.stop, None] + 1) / 2)
        for each, rows in zip(commands, held, strict=True):
            each[waiting] = rows

    def acts_on_substeps(self) -> bool:
        return (
            self.station.is_operational or type(self).before_substep is not ArmTask.before_substep
        )

    def before_substep(self) -> None:
        for goals in self._goals:
            goals.pull()

    def observe(self) -> Arrays:
        state: Arrays = {}
        for arm, keys in zip(self.arms, self._keys, strict=True):
            state |= measure(arm, keys)
        return state

    def distort(self, flat: np.ndarray) -> None:
        self.variation.add_noise(flat)

    def privileged_state(self) -> Arrays:
        state = {f"true_{name}": values for name, values in self.observe().items()}
        for arm, mount in zip(self.arms, self.station.mounts, strict=True):
            state[mount.named("joint_target", "_")] = arm.targets
        return state | self.variation.privileged_state()
