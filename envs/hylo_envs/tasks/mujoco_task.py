"""The base class of a task on MuJoCo."""

import functools
import math
from pathlib import Path
from typing import ClassVar

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_core.batch.factories import load
from hylo_envs.engine.cameras import SENSES, Camera
from hylo_envs.engine.task import Arrays, Task
from hylo_envs.engine.world import World
from hylo_envs.physics.protocol import Physics
from hylo_envs.sensing.filming import RENDERERS, Dresser, Filming
from hylo_envs.sensing.raster.support import undrawable
from hylo_envs.sensing.studio import Studio
from hylo_envs.sensing.views import body_names

# They are named, so that Warp is imported only if it is used.
_BACK_ENDS = {
    "cpu": "hylo_envs.physics.sleeping:open_cpu",
    "warp": "hylo_envs.physics.warp.physics:WarpPhysics",
}


class MujocoTask(Task):
    """A Task whose `act` is followed by `1 / control_hz` seconds of `self.physics`."""

    mjcf: Path
    backends = tuple(_BACK_ENDS)
    renderers = tuple(RENDERERS)
    usual_renderer: ClassVar[str] = "opengl"  # unless the user chooses, or it can't draw the model
    senses, can_place_cameras = SENSES, True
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
        return self._filming.images(camera, Camera(size=(height, width)), slots)[camera]

    # The rest is between the engine and this class.

    def film(self, name: str, camera: Camera, slots: np.ndarray) -> Arrays:
        if camera.is_as_modelled and not (camera.depth or camera.segmentation):
            return super().film(name, camera, slots)  # a subclass may have its own `render`
        return self._filming.images(name, camera, slots)

    def calibrate(self, name: str, camera: Camera) -> np.ndarray:
        return self._filming.calibration(name, camera, np.arange(self.batch_size))

    def segment_names(self) -> tuple[str, ...]:
        return body_names(self.build_looks() or self.build_model())

    def dresser(self) -> Dresser | None:
        return None

    @functools.cached_property
    def _filming(self) -> Filming:
        return self.film_in(self.build_looks(), self.dresser())

    def film_in(self, looks: mujoco.MjModel | None, dresser: Dresser | None) -> Filming:
        studio, renderer = Studio(self.physics.model, looks, self.batch_size), self.renderer
        if renderer is None and self._backend == "warp":
            renderer = "warp"
        elif renderer is None:
            renderer = "opengl" if undrawable(studio.model) else self.usual_renderer
        self._films.append(Filming(self.physics, studio, renderer, self._threads, dresser))
        return self._films[-1]

    def acts_on_substeps(self) -> bool:
        """If not, the back end takes all the substeps in one call, which is far quicker."""
        return type(self).before_substep is not MujocoTask.before_substep

    def open(self, batch_size: int, threads: int | None, backend: str) -> World:
        super().open(batch_size, threads, backend)
        self._threads, self._films = threads, list[Filming]()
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
        make = load(_BACK_ENDS[backend])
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
        for each in self._films:
            each.close()


def _rate(substeps: int, timestep: float) -> str:
    """Return a control rate as text that gives exactly that when it is typed in."""
    rate = 1 / (substeps * timestep)
    return f"{rate:g}" if math.isclose(float(f"{rate:g}"), rate) else f"1 / {1 / rate:.12g}"
