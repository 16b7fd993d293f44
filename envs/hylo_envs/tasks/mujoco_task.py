"""The base class of a task on MuJoCo."""

import functools
import math
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.batch.factories import load
from hylo_envs.engine.task import Task
from hylo_envs.engine.world import World
from hylo_envs.physics.protocol import Physics

# Each back end's physics and renderer. They are named, so that Warp is imported only if it is used.
_BACK_ENDS = {
    "cpu": ("hylo_envs.physics.sleeping:open_cpu", "hylo_envs.sensing.renderer:Renderer"),
    "warp": (
        "hylo_envs.physics.warp.physics:WarpPhysics",
        "hylo_envs.sensing.warp_renderer:WarpRenderer",
    ),
}


class MujocoTask(Task):
    """A Task whose `act` is followed by `1 / control_hz` seconds of `self.physics`."""

    mjcf: Path
    backends = tuple(_BACK_ENDS)
    physics: Physics

    def build_model(self) -> mujoco.MjModel:
        """Compile `mjcf`. Override this to assemble a model in code."""
        return mujoco.MjModel.from_xml_path(str(self.mjcf))

    def build_looks(self) -> mujoco.MjModel | None:
        """Return a second model for the cameras to draw, with the same joints and mocap bodies.

        Shapes that only it has don't slow the simulation. Where a geom has the same name in both
        models, it is drawn at its simulated size.
        """
        return None

    def before_substep(self) -> None:
        """Write `ctrl` before each physics step, for a controller that runs faster than `act`."""

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        """Draw through the model's camera of that name."""
        return self._renderer.render(self._world, camera, width, height, slots)

    # The rest is between the engine and this class.

    @functools.cached_property
    def _renderer(self) -> Any:
        return load(_BACK_ENDS[self._backend][1])(self.physics.model, self.build_looks())

    def acts_on_substeps(self) -> bool:
        """If not, the back end takes all the substeps in one call, which is far quicker."""
        return type(self).before_substep is not MujocoTask.before_substep

    def open(self, batch_size: int, threads: int | None, backend: str) -> World:
        super().open(batch_size, threads, backend)
        model = self.build_model()
        exact = 1 / (self.control_hz * model.opt.timestep)
        if not math.isclose(exact, substeps := round(exact)):
            counts = sorted({math.ceil(exact), max(math.floor(exact), 1)}, reverse=True)
            rates = " or ".join(_rate(count, model.opt.timestep) for count in counts)
            raise ConfigError(
                f"{self.name} runs at {self.control_hz} Hz, which is no whole number of physics "
                f"steps of {model.opt.timestep} s. Set control_hz to {rates}, or change the "
                "model's timestep."
            )
        has_hook = self.acts_on_substeps()
        self._backend, self._hooked_substeps = backend, substeps if has_hook else 0
        make = load(_BACK_ENDS[backend][0])
        self.physics = self._world = make(model, batch_size, 1 if has_hook else substeps, threads)
        return self._world

    def advance(self, world: World, moving: np.ndarray | None) -> dict[int, str]:
        if not self._hooked_substeps:
            return world.step(moving)
        errors: dict[int, str] = {}
        for _ in range(self._hooked_substeps):
            self.before_substep()
            if diverged := world.step(moving):
                errors |= diverged
                moving = np.ones(self.batch_size, bool) if moving is None else moving.copy()
                moving[list(diverged)] = False
        return errors

    def close(self) -> None:
        if renderer := vars(self).pop("_renderer", None):
            renderer.close()


def _rate(substeps: int, timestep: float) -> str:
    """Return a control rate as text that gives exactly that when it is typed in."""
    rate = 1 / (substeps * timestep)
    return f"{rate:g}" if math.isclose(float(f"{rate:g}"), rate) else f"1 / {1 / rate:.12g}"
