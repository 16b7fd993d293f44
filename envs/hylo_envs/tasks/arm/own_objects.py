"""The user's objects in place of the cube. Each slot has the one that its episode drew."""

import numpy as np

from hylo_envs.engine.randomness import Random
from hylo_envs.robots.objects import Shape
from hylo_envs.tasks.mujoco_task import MujocoTask

_AWAY = 100.0  # m, where nothing touches the other objects and no camera sees them


class OwnObjects:
    """The free body `name` has a child for each shape, so all slots share one compiled model."""

    def __init__(self, task: MujocoTask, name: str, shapes: list[Shape]) -> None:
        physics = task.physics
        self._drawn = task.array("object_kind", dtype=np.int64)
        self._body = physics.model.body(name).id
        self._children = [physics.model.body(f"{name}/{i}").id for i in range(len(shapes))]
        self._fields = {
            field: physics.vary(f"body_{field}") for field in ("pos", "mass", "inertia", "iquat")
        }
        self._one_hot = np.eye(len(shapes))
        self._masses, self._inertias, self._quats, self._heights = (
            np.array([getattr(shape, fact) for shape in shapes])
            for fact in ("mass", "inertia", "inertial_quat", "rest_height")
        )

    def draw(self, slots: np.ndarray, random: Random) -> None:
        self._drawn[slots] = random.integers(len(self._children))

    def kinds(self) -> np.ndarray:
        """Return `(n, objects)` flags."""
        return self._one_hot[self._drawn]

    def rest_height(self, slots: np.ndarray) -> np.ndarray:
        return self._heights[self._drawn[slots]]

    def write_model(self, slots: np.ndarray, heavier: np.ndarray) -> None:
        """`heavier` is each of these slots' factor on its object's mass."""
        drawn, fields = self._drawn[slots], self._fields
        fields["pos"][slots[:, None], self._children, 2] = _AWAY * (1 - self._one_hot[drawn])
        fields["mass"][slots, self._body] = self._masses[drawn] * heavier
        fields["inertia"][slots, self._body] = self._inertias[drawn] * heavier[:, None]
        fields["iquat"][slots, self._body] = self._quats[drawn]
