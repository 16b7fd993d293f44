"""Domain randomisation: its params, and what each slot's draw does to the model and the actions."""

import weakref
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from hylo_envs.engine.randomness import Random
from hylo_envs.engine.ranges import Range, WholeRange, within
from hylo_envs.engine.task import Arrays, Key, Task
from hylo_envs.physics.protocol import Physics
from hylo_envs.tasks.arm.visual_variation import VisualParams

MAX_DELAY = 5  # control steps


class ArmParams(VisualParams):
    friction: Annotated[Range, within(0.1, 4)] = (1, 1)  # times every coefficient
    gains: Annotated[Range, within(0.25, 2)] = (1, 1)  # times every servo's
    observation_noise: Annotated[Range, within(0, 1)] = (0, 0)  # in each key's unit
    action_delay: Annotated[WholeRange, within(0, MAX_DELAY)] = (0, 0)  # control steps


class MassParams(ArmParams):
    mass: Annotated[Range, within(0.2, 10)] = (1, 1)  # times every prop's


class ObjectParams(MassParams):
    size: Annotated[Range, within(0.7, 1.3)] = (1, 1)  # times the object's


_DEFAULTS = ObjectParams()
_NAMES = ("mass", "friction", "size", "gains", "observation_noise", "action_delay")
KEYS = {name: Key(1, "steps" if name == "action_delay" else "") for name in _NAMES}


class Variation:
    """`size` scales the bodies `sized` about their origins. Each attribute is a live `(n,)` view.

    The draws are in the task's arrays, so in snapshots, and the model's fields follow from them.
    """

    def __init__(
        self, task: Task, physics: Physics, props: np.ndarray, sized: Sequence[int]
    ) -> None:
        self._task: Task = weakref.proxy(task)  # a cycle would keep a dropped env's memory
        self._physics, self._props, self._sized = physics, props, list(sized)
        self._values = task.array("variation", len(_NAMES))
        self.mass, self.friction, self.size, self.gains, self.noise, self.delay = self._values.T
        self._queue = task.array("delayed_actions", MAX_DELAY + 1, *task.action.shape)
        self._modelled = np.ones((task.batch_size, 4))  # the factors that each slot's model has
        units = [key.unit for key in task.state.values() for _ in range(key.size)]
        self._is_noisy = np.array([unit != "flag" for unit in units])

    def draw(self, slots: np.ndarray, params: ArmParams, random: Random) -> None:
        low, high = np.array(
            [getattr(params, name, getattr(_DEFAULTS, name)) for name in _NAMES], float
        ).T
        high[-1] += 1  # whole steps, with both ends included
        self._values[slots] = random.uniform(low, high, size=len(_NAMES))
        self.delay[slots] //= 1

    def privileged_state(self) -> Arrays:
        return dict(zip(_NAMES, self._values.T[..., None], strict=True))

    def write_model(self, slots: np.ndarray) -> None:
        slots = slots[(self._values[slots, :4] != self._modelled[slots]).any(axis=1)]
        if not slots.size:  # so a batch that is never varied shares one model
            return
        self._modelled[slots] = self._values[slots, :4]
        model, everything = self._physics.model, slice(None)

        def scale(field: str, rows: Any, factors: np.ndarray) -> None:
            values = self._physics.vary(field)
            scaled = values[slots]
            default = getattr(model, field)[rows]
            scaled[:, rows] = np.multiply.outer(factors[slots], default)
            values[slots] = scaled

        scale("geom_friction", everything, self.friction)
        for field in ("actuator_gainprm", "actuator_biasprm"):
            scale(field, everything, self.gains)
        for field in ("body_mass", "body_inertia"):
            scale(field, self._props, self.mass)
        scale("body_inertia", self._sized, self.mass * self.size**2)
        scale("body_ipos", self._sized, self.size)
        for field in ("geom_size", "geom_pos"):
            scale(field, np.flatnonzero(np.isin(model.geom_bodyid, self._sized)), self.size)

    def delayed(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the actions that arrive now, and the slots to which none has come yet."""
        rows = np.flatnonzero(self.delay)
        if not rows.size:
            return actions, rows
        now = self._task.steps[rows].astype(int)
        sent = now - self.delay[rows].astype(int)
        self._queue[rows, now % (MAX_DELAY + 1)] = actions[rows]
        actions = actions.copy()
        actions[rows] = self._queue[rows, sent % (MAX_DELAY + 1)]
        return actions, rows[sent < 0]

    def add_noise(self, flat: np.ndarray) -> None:
        rows = np.flatnonzero(self.noise)
        if rows.size:
            draws = self._task.noise("observation", rows).normal(flat.shape[1])
            flat[rows] += draws * self.noise[rows, None] * self._is_noisy
