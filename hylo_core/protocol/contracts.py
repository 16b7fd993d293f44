"""The specification's contracts: frozen, validated, and the same in process and on the wire."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, Dict, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    model_validator,
)
from typing_extensions import Annotated  # which pydantic brings, and Python 3.8 lacks

from hylo_core.protocol import json_form
from hylo_core.protocol.errors import ConfigError


def check_seed(seed: Any) -> int:
    """Return `seed` as a Python integer, or refuse it."""
    if not isinstance(seed, (int, np.integer)) or not 0 <= int(seed) < 2**64:
        raise ConfigError(f"A seed is an integer from 0 to 2**64 - 1, not {seed!r}.")
    return int(seed)


def _numeric_array(value: Any) -> np.ndarray:
    array = np.asarray(value if isinstance(value, np.ndarray) else json_form.from_json(value))
    if array.dtype.kind not in "biuf":
        raise ValueError(f"expected an array of numbers, not of {array.dtype}")
    return array


def _json_copy(value: Any) -> Any:
    """Tuples and arrays become lists, so a task equals itself after a trip through JSON."""

    def listed(item: Any) -> Any:
        if not isinstance(item, (np.ndarray, np.generic)):
            raise ValueError(f"{item!r} is not a JSON value")
        return item.tolist()

    return json.loads(json.dumps(value, default=listed))


_AS_JSON = PlainSerializer(json_form.to_json, when_used="json")
Array = Annotated[np.ndarray, BeforeValidator(_numeric_array), _AS_JSON]
Payload = Annotated[Dict[str, Any], BeforeValidator(json_form.from_json), _AS_JSON]
Seed = Annotated[int, BeforeValidator(check_seed)]
ControlMode = Literal[
    "joint_pos",
    "joint_delta",
    "joint_vel",
    "eef_delta_pos",
    "eef_delta_pose",
    "eef_abs_pose",
    "planar_vel",
]
MAX_STEPS = 2**31 - 1
SHOWCASE = "showcase"  # the name of a camera for people, which videos use if an env has one
_C = TypeVar("_C", bound="Contract")


class Contract(BaseModel):
    """A frozen model that rejects unknown fields."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        arbitrary_types_allowed=True,
        ser_json_inf_nan="constants",
        defer_build=True,  # keeps the import quick
    )

    @classmethod
    def adopt(cls: type[_C], value: Any) -> _C:
        """Return `value` as this class, if it is another library's class of the same name.

        The protocol is structural, and the Hylo harness has contract classes of its own.
        """
        if isinstance(value, cls) or type(value).__name__ != cls.__name__:
            return value
        return cls.model_validate(value, from_attributes=True)


class Settings(Contract):
    """A Contract that people type. pydantic alone would take `true` as the number 1."""

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_flags_for_numbers(cls, given: Any, validate: Any) -> Any:
        settings = validate(given)
        _check_flags(given, settings, "")
        return settings


def _check_flags(given: Any, read: Any, name: str) -> None:
    if isinstance(given, bool) and not isinstance(read, bool):
        raise ValueError(f"{name} must be a number, not {str(given).lower()}")
    if isinstance(given, dict) and isinstance(read, (dict, BaseModel)):
        fields = dict(read)
        for key in given.keys() & fields.keys():
            _check_flags(given[key], fields[key], key)
    elif isinstance(given, (list, tuple)) and isinstance(read, (list, tuple)):
        for pair in zip(given, read):
            _check_flags(*pair, name)


class Predicate(Contract):
    """What counts as success: a rule built into the environment, an expression or a function."""

    kind: Literal["builtin", "expr", "callable"]
    name: str = ""
    expr: str | None = None
    ref: str | None = None  # package.module:attr


class SeedInit(Contract):
    """Draw the start from the episode's seed."""

    kind: Literal["seed"] = "seed"


class InitStateRef(Contract):
    """Start from stored state number `episode_index % count`."""

    kind: Literal["state_ref"] = "state_ref"
    uri: str
    count: int = Field(gt=0)


class SnapshotInit(Contract):
    """Start from a stored snapshot."""

    kind: Literal["snapshot"] = "snapshot"
    uri: str


class TaskSpec(Settings):
    """What to do, how it starts, and how long it may take."""

    id: str
    version: str
    instruction: str
    init: SeedInit | InitStateRef | SnapshotInit = Field(
        default_factory=SeedInit, discriminator="kind"
    )
    success: Predicate = Field(
        default_factory=lambda: Predicate(kind="builtin", name="goal_reached")
    )
    max_steps: int = Field(default=200, gt=0, le=MAX_STEPS)
    params: Annotated[dict[str, Any], BeforeValidator(_json_copy)] = {}
    tags: tuple[str, ...] = ()

    def with_params(self, **changes: Any) -> TaskSpec:
        """Return a copy with these params. `reward_weights` add to those that it has."""
        return self.model_copy(update={"params": merge_params(self.params, changes)})


def merge_params(params: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = {**params, **changes}
    weights = [each.get("reward_weights") for each in (params, changes)]
    if all(isinstance(each, dict) for each in weights):
        merged["reward_weights"] = {**weights[0], **weights[1]}  # type: ignore[dict-item]
    try:
        return _json_copy(merged)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"In params, {error}.") from error


class TaskInstance(Contract):
    """One episode of a task. With its actions, it decides everything that happens."""

    spec: TaskSpec
    seed: Seed
    episode_index: Seed = 0
    split: str = "train"


class ActionSemantics(Contract):
    """What an action's numbers mean. `max_step[i]` is the change that a 1 asks of dimension i."""

    control_mode: ControlMode
    frame: str = "base"
    rotation_repr: str | None = None
    gripper: str | None = None
    dim_labels: tuple[str, ...] = ()
    max_step: tuple[float | None, ...] | None = None


class BoxSpace(Contract):
    """The actions that an environment takes. `low` and `high` are flat."""

    shape: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    semantics: ActionSemantics | None = None
    dtype: Literal["float32", "float64"] = "float64"

    @classmethod
    def unit(cls, size: int, semantics: ActionSemantics | None = None) -> BoxSpace:
        """Return the space of `size` values in [-1, 1]."""
        return cls(shape=(size,), low=(-1.0,) * size, high=(1.0,) * size, semantics=semantics)

    @model_validator(mode="after")
    def _one_entry_per_element(self) -> BoxSpace:
        size = math.prod(self.shape)
        columns: dict[str, Sequence[object] | None] = {"low": self.low, "high": self.high}
        if self.semantics:
            columns["dim_labels"] = self.semantics.dim_labels or None
            columns["max_step"] = self.semantics.max_step
        for name, column in columns.items():
            if column is not None and len(column) != size:
                raise ValueError(f"{name} has {len(column)} entries, but the shape has {size}")
        if not all(low <= high for low, high in zip(self.low, self.high)):
            raise ValueError("low must not exceed high")
        return self


class ObservationSpec(Contract):
    """The shape of each state key, and the height, width and channels of each camera."""

    state: dict[str, tuple[int, ...]]
    cameras: dict[str, tuple[int, int, int]] = {}
    units: dict[str, str] = {}
    has_instruction: bool = True


class EnvCapabilities(Contract):
    """What an environment can do beyond reset and step."""

    seedable: bool = True
    snapshot: bool = False
    render: bool = False
    privileged_state: bool = False
    batch_size: int = Field(default=1, gt=0)
    self_paced: bool = False
    real_robot: bool = False


class EnvSpec(Contract):
    """Everything that can be known about an environment without building it."""

    name: str
    version: str
    observation: ObservationSpec
    action: BoxSpace
    control_hz: float = Field(gt=0)
    capabilities: EnvCapabilities = Field(default_factory=EnvCapabilities)

    @model_validator(mode="before")
    @classmethod
    def _drop_harness_fields(cls, data: Any) -> Any:
        """The Hylo harness's servers may add these two, which mean nothing here."""
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if key not in ("workspace", "robot")}
        return data

    def with_capabilities(self, **changes: Any) -> EnvSpec:
        """Return a copy with some capabilities replaced."""
        capabilities = self.capabilities.model_copy(update=changes)
        return self.model_copy(update={"capabilities": capabilities})


class Action(Contract):
    """One command, laid out as the spec's `BoxSpace` says."""

    data: Array
    meta: Payload = {}


class Observation(Contract):
    """One instant. Images are upright HWC arrays, and `time` is in simulated seconds."""

    state: dict[str, Array]
    images: dict[str, Array] = {}
    instruction: str | None = None
    time: float = 0.0
    extra: Payload = {}


class StepResult(Contract):
    """The task decides `success`. `terminated` and `truncated` only describe the lifecycle."""

    observation: Observation
    reward: float | None
    terminated: bool
    truncated: bool
    success: bool | None = None
    info: Payload = {}


class Goal(Contract):
    """The state keys of a task that succeeds when `achieved` is within `tolerance` of `desired`."""

    achieved: str
    desired: str
    tolerance: float
    derived: tuple[str, ...] = ()  # other keys that depend on `desired`
    visible: str | None = None  # a key that is 0 while `desired` is hidden
    # What else success needs, wherever the goal is: keys whose length is below a limit, such as
    # a velocity, and keys that are flags, with the value that each must have.
    below: dict[str, float] = {}
    flags: dict[str, bool] = {}


class EnvDetails(Contract):
    """What travels beside an `EnvSpec`, whose v0.1 fields are fixed."""

    action_labels: tuple[str, ...] = ()  # for an action that has no semantics
    privileged: dict[str, tuple[int, ...]] = {}
    camera_names: tuple[str, ...] = ()  # all that can be rendered; the first is the default
    reward_weights: dict[str, float] = {}
    goal: Goal | None = None
    # For a state key that mixes the robot with the scene: the columns that the robot itself senses.
    robot_columns: dict[str, tuple[int, ...]] = {}
    # It plays one list of episodes of its own, which a second copy or a restart would repeat.
    picks_episodes: bool = False
    replan: int | None = None  # how many actions of a chunk its benchmark's own script runs
    # Its simulator clips a turn axis by axis, so the results of published policies rest on that.
    clips_each_axis: bool = False
    # What its saved states are. Arrays can be had for a whole batch at once. A list of actions has
    # to be simulated again, so a recording doesn't keep it.
    saves: Literal["bytes", "arrays", "actions"] = "bytes"
    # Version 0.1 knows only uint8 images. Any other, such as a depth map, names its dtype here.
    image_dtypes: dict[str, Literal["uint8", "uint16", "int32", "float32"]] = {}
    segment_names: tuple[str, ...] = ()  # what each id in a segmentation stands for
    # For each part of the robot, such as an arm: its joints, its actions and its state keys.
    parts: dict[str, dict[str, Any]] = {}


class ImageSpec(NamedTuple):
    """One image of an observation. `shape` is its height, width and channels."""

    shape: tuple[int, int, int]
    dtype: np.dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_rgb(self) -> bool:
        return self.shape[2] == 3 and self.dtype == np.uint8


def image_specs(spec: EnvSpec, details: EnvDetails) -> dict[str, ImageSpec]:
    """Return the shape and dtype of each image that an observation holds."""
    return {
        key: ImageSpec(shape, np.dtype(details.image_dtypes.get(key, "uint8")))
        for key, shape in spec.observation.cameras.items()
    }
