"""robosuite 1.5's one-armed tasks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from hylo_core import ConfigError, TaskInstance, TaskSpec
from hylo_core.protocol.errors import unknown
from hylo_envs.upstream.robosuite import actions
from hylo_envs.upstream.robosuite.adapter import CONTROL_HZ, Adapter
from hylo_envs.upstream.robosuite.importing import import_robosuite

HORIZON = 500  # that of robosuite's benchmark
_IS_MOBILE = {"Panda": False, "PandaOmron": True}


def _poses(**bodies: str) -> dict[str, str]:
    return {
        f"{ours}_{part}": f"{theirs}_{part}"
        for ours, theirs in bodies.items()
        for part in ("pos", "quat")
    }


class Robosuite(Adapter):
    """A subclass has the name of robosuite's own."""

    instruction: ClassVar[str]
    sensors: ClassVar[Mapping[str, str]]
    tested_versions = {"robosuite": "1.5.2", "mujoco": "3.3.1"}
    camera_names = ("agentview", "robot0_eye_in_hand", "frontview", "birdview")
    client_keywords = ("robot", "reward_shaping")

    def __init__(
        self, cameras: object = None, robot: str = "Panda", reward_shaping: bool = False
    ) -> None:
        if not isinstance(robot, str) or robot not in _IS_MOBILE:
            raise ConfigError(unknown("robot", robot, _IS_MOBILE))
        super().__init__(cameras, actions.action_space(_IS_MOBILE[robot]))
        self.objects, self.observes_objects = self.sensors, not self.cameras
        self._robot, self._reward_shaping = robot, bool(reward_shaping)

    @classmethod
    def tasks(cls) -> TaskSpec:
        id_ = cls.name.replace(".", "/")
        return TaskSpec(id=id_, version="1", instruction=cls.instruction, max_steps=HORIZON)

    def begin(self, task: TaskInstance) -> Mapping[str, Any]:
        if self.env is None:
            self.env = self._make(task.seed)
            self._order = actions.upstream_order(self.env.robots[0], self.is_mobile)
        else:
            # As a new env with this seed would be: its constructor draws one scene. The samplers
            # share the generator, so it is seeded in place.
            self.env.rng.bit_generator.state = np.random.default_rng(task.seed).bit_generator.state
            self.env._load_model()
            self.env._reset_internal()
        sensed = self.env.reset()
        self.sense_only_what_is_used()
        return sensed

    def _make(self, seed: int) -> Any:
        robosuite = import_robosuite()
        return robosuite.make(
            type(self).__name__,
            robots=self._robot,
            controller_configs=robosuite.load_composite_controller_config(robot=self._robot),
            control_freq=CONTROL_HZ,
            reward_shaping=self._reward_shaping,
            has_offscreen_renderer=False,
            use_camera_obs=False,
            ignore_done=True,
            seed=seed,
        )

    def command(self, action: np.ndarray) -> np.ndarray:
        return action[self._order]


class Lift(Robosuite):
    name, instruction = "robosuite.lift", "Lift the red cube."
    sensors = _poses(object="cube")


class Stack(Robosuite):
    name, instruction = "robosuite.stack", "Stack the red cube on the green cube."
    sensors = _poses(object="cubeA", base_cube="cubeB")


class PickPlaceCan(Robosuite):
    name, instruction = "robosuite.pick_place_can", "Put the can in its bin."
    sensors = _poses(object="Can")


class NutAssemblySquare(Robosuite):
    name, instruction = "robosuite.nut_assembly_square", "Put the square nut on the square peg."
    sensors = _poses(object="SquareNut")


class Door(Robosuite):
    name, instruction = "robosuite.door", "Turn the handle and open the door."
    sensors = {key: key for key in ("door_pos", "handle_pos", "hinge_qpos", "handle_qpos")}
