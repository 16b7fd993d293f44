"""The base class of a task on MuJoCo."""

import math
from pathlib import Path

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.factories import load
from hylo_envs.mujoco.physics import Physics
from hylo_envs.task import Task
from hylo_envs.world import World

_BACK_ENDS = {
    "cpu": "hylo_envs.mujoco.physics:Physics",
    "warp": "hylo_envs.mujoco.warp.physics:WarpPhysics",
}


class MujocoTask(Task):
    """A Task whose `act` is followed by `1 / control_hz` seconds of `self.physics`."""

    mjcf: Path
    backends = tuple(_BACK_ENDS)

    def build_model(self) -> mujoco.MjModel:
        """Compile `mjcf`. Override this to assemble a model in code."""
        return mujoco.MjModel.from_xml_path(str(self.mjcf))

    def build_looks(self) -> mujoco.MjModel | None:
        """Override this to draw another model, with the same joints and mocap bodies.

        Its detail then costs the physics nothing. Geoms of the same name have the same size.
        """
        return None

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        """Draw through the model's camera of that name."""
        return self.physics.render(self.build_looks, camera, width, height, slots)

    def open(self, batch_size: int, threads: int | None, backend: str) -> World:
        super().open(batch_size, threads, backend)
        model = self.build_model()
        substeps = 1 / (self.control_hz * model.opt.timestep)
        if not math.isclose(substeps, round(substeps)):
            raise ConfigError(
                f"{self.name} runs at {self.control_hz} Hz, which is no whole number of physics "
                f"steps of {model.opt.timestep} s. Change control_hz or the model's timestep."
            )
        self.physics: Physics = load(_BACK_ENDS[backend])(
            model, batch_size, round(substeps), threads
        )
        return self.physics
