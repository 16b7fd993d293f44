"""The class that a task subclasses. Its methods work on every slot at once, as `(n, …)` arrays."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from hylo_core import BoxSpace, Goal, TaskSpec
from hylo_core.batch.seeds import derive, stream
from hylo_core.protocol.contracts import Settings
from hylo_core.protocol.errors import ConfigError
from hylo_envs.engine.cameras import Camera
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Term
from hylo_envs.engine.world import KeepsLiveArrays, World

if TYPE_CHECKING:
    from hylo_envs.engine.simulator import Engine

type Arrays = dict[str, np.ndarray]
type TermValues = dict[str, np.ndarray | float]
_ALL = slice(None)


class Key(NamedTuple):
    """A state key: `size` values in `unit`, such as "m" or "rad/s"."""

    size: int
    unit: str = ""


class TaskParams(Settings):
    """What a TaskSpec's `params` may hold. A task subclasses this to add its own fields."""

    model_config = Settings.model_config | {"allow_inf_nan": False}

    reward_weights: dict[str, float] = {}


@dataclass(slots=True)
class Outcome:
    """How each slot is doing, as `(n,)` arrays."""

    success: np.ndarray
    info: Arrays = field(default_factory=dict)
    failures: Arrays = field(default_factory=dict)  # a mask for each `fail_reason`; each terminates


class Task(KeepsLiveArrays, ABC):
    """Declare the attributes below, and write `start`, `act`, `observe`, `evaluate` and `reward`.

    Keywords of `__init__` become keywords of the environment. It may change the declarations,
    and must build nothing. Keep whatever lasts from step to step in a `self.array`: the engine
    then clears it on reset, keeps it while its slot holds still, and puts it in snapshots.
    """

    name: ClassVar[str]
    version: ClassVar[str] = "1"
    tasks: ClassVar[Sequence[TaskSpec]]
    Params: type[TaskParams] = TaskParams
    expert: ClassVar[str | None] = None  # "module:attr" of a class that solves the task
    client_keywords: ClassVar[tuple[str, ...]] = ()  # those that a server's clients may set
    engine_keywords: ClassVar[tuple[str, ...]] = (
        "reward_info",
        "backend",
        "renderer",
    )  # they may too
    file_keywords: ClassVar[tuple[str, ...]] = ()  # those whose models a run or a report keeps
    backends: ClassVar[tuple[str, ...]] = ("cpu",)
    snapshots_are_data: ClassVar[bool] = True  # restoring one runs no code
    control_hz: float
    state: Mapping[str, Key]
    action: BoxSpace
    action_labels: tuple[str, ...] = ()  # only for an action that has no semantics
    reward_terms: Mapping[str, Term]
    privileged: Mapping[str, Key] = {}
    cameras: tuple[str, ...] = ()  # what `render` can draw; the first is the default
    goal: Goal | None = None
    secret_info: tuple[str, ...] = ()  # keys of `Outcome.info` that no observation may hold
    has_success: bool = True  # if False, a native step reports None for success
    split: str  # that of the episodes which `start` is called for, such as "train"

    def setup(self) -> None:
        """Make arrays and bind views. Runs once, before the first reset."""

    @abstractmethod
    def start(self, slots: np.ndarray, params: Any, random: Random) -> None:
        """Write the start of an episode into the rows `slots`, which share their `params`."""

    def derive(self, slots: np.ndarray) -> None:
        """Write what follows from the arrays of `slots`, after a start or a restore."""

    @abstractmethod
    def act(self, actions: np.ndarray) -> None:
        """Apply `(n, …)` finite actions that lie within bounds. Physics steps afterwards."""

    def after_physics(self) -> None:
        """Update the task's arrays from the state that the step has reached, as for a timer."""

    @abstractmethod
    def observe(self) -> Arrays:
        """Return an `(n, size)` array for each key of `state`, in order. Change nothing."""

    def distort(self, flat: np.ndarray) -> None:
        """Add noise to the joined `(n, size)` state, in place. Rewards and success never see it."""

    def evaluate(self, state: Arrays) -> Outcome:
        """Judge the instant that `observe` has just described. Change nothing.

        A task without `has_success` can leave this out, or give `self.no_slot` as its success.
        """
        return Outcome(self.no_slot)

    @abstractmethod
    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        """Return a number or an `(n,)` array for each of `reward_terms`. Change nothing."""

    def instructions(self, slots: np.ndarray) -> Sequence[str] | None:
        """Return a text for each of `slots`, if it differs by episode. Read it from the arrays."""
        return None

    def parts(self) -> dict[str, dict[str, Any]]:
        """Return what `describe` shows of each part of the robot, as JSON."""
        return {}

    def privileged_state(self) -> Arrays:
        """Return an `(n, size)` array for each key of `privileged`."""
        return {}

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        """Return new `(len(slots), height, width, 3)` upright uint8 images. Change nothing."""
        raise ConfigError(f"{type(self).__name__} declares cameras, so it must override render().")

    def array(self, name: str, *shape: int, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Return a new `(n, *shape)` array that the engine knows of. Write to it in place."""
        if name in self.slot_arrays:
            raise ConfigError(f"{self.name} already has an array named {name!r}.")
        self.slot_arrays[name] = np.zeros((self.batch_size, *shape), dtype)
        return self.slot_arrays[name]

    def noise(self, name: str, slots: np.ndarray | slice = _ALL) -> Random:
        """Return draws for each slot, which depend on its episode, its step count and `name`."""
        keys = derive(self.episode_keys[slots], stream(name))
        return Random(derive(keys, self.steps[slots].astype(np.uint64)))

    # The rest is between the engine and the base classes.

    renderers: ClassVar[tuple[str, ...]] = ()
    renderer: str | None = None  # the user's choice among those
    senses: ClassVar[tuple[str, ...]] = ()  # what its cameras can give besides colour
    can_place_cameras: ClassVar[bool] = False

    def film(self, name: str, camera: Camera, slots: np.ndarray) -> Arrays:
        """Return the images of an observation's camera, under their keys."""
        return {name: self.render(name, camera.size[1], camera.size[0], slots)}

    def calibrate(self, name: str, camera: Camera) -> np.ndarray:
        """Return each slot's intrinsics and extrinsics, flat."""
        raise NotImplementedError

    def segment_names(self) -> tuple[str, ...]:
        """Return what each id in a segmentation stands for."""
        return ()

    def is_live(self, array: np.ndarray) -> bool:
        return any(array is known for known in vars(self).get("slot_arrays", {}).values())

    def open(self, batch_size: int, threads: int | None, backend: str) -> World:
        """Allocate `batch_size` slots, and return the world that they live in."""
        self.batch_size = batch_size
        self.slot_arrays: Arrays = {}
        self.no_slot = np.zeros(batch_size, bool)  # a mask that is False for every slot
        self.no_slot.flags.writeable = False
        self.steps = self.array("steps")  # whole numbers: control steps since the reset
        self.episode_keys = self.array("episode_keys", dtype=np.uint64)
        return World()

    def advance(self, world: World, moving: np.ndarray | None) -> dict[int, str]:
        """Take the world through one control step, and return the errors of `World.step`."""
        return world.step(moving)

    def close(self) -> None:
        """Free what the task holds outside its world, such as a renderer."""

    @classmethod
    def make_simulator(cls, batch_size: int, **keywords: Any) -> Engine:
        """Make the class a factory."""
        from hylo_envs.engine.simulator import Engine  # which imports this module

        return Engine(cls, batch_size, **keywords)
