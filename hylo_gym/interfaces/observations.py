"""Native observations in Gymnasium's forms: one flat Box, or one flat Dict."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from hylo_core import (
    BatchedObservation,
    ConfigError,
    EnvDetails,
    EnvSpec,
    FlatState,
    Layout,
    TaskSpec,
)
from hylo_core.protocol.contracts import ImageSpec, image_specs
from hylo_core.protocol.state_keys import calibration_keys, robot_keys
from hylo_wrappers.description import Description, action_box, gym_key, state_box


class ObservationFormat:
    """The space of one slot, and the conversion of a batch's rows into it."""

    def __init__(
        self, spec: EnvSpec, details: EnvDetails, obs_mode: str | None, cameras: Any = None
    ) -> None:
        """`obs_mode` and `cameras` are the user's keywords."""
        state, images = spec.observation.state, image_specs(spec, details)
        if cameras and obs_mode == "state":
            raise ConfigError('obs_mode="state" has no room for cameras. Leave obs_mode out.')
        self.spec, self.details, self.layout = spec, details, Layout(state)
        if obs_mode == "sensors":
            sensed = {*robot_keys(spec, details), *calibration_keys(spec)}
            state = {key: shape for key, shape in state.items() if key in sensed}
            if not (state or images):
                raise ConfigError(f'obs_mode="sensors" leaves nothing of {spec.name}. Add cameras.')
        self.state = state
        self.is_flat = obs_mode == "state" or bool(state and not (obs_mode or images))
        self.cameras = {} if self.is_flat else spec.observation.cameras
        self.space = state_box(self.layout.size) if self.is_flat else _dict_of(state, images)

    def __call__(self, observation: BatchedObservation) -> Any:
        flat = observation.state.flat.astype(np.float32)
        return flat if self.is_flat else self.join(flat, observation.images)

    def join(self, flat: np.ndarray, images: Mapping[str, np.ndarray]) -> Any:
        """`flat` is the float32 state."""
        if self.is_flat:
            return flat
        state = FlatState(flat, self.layout)
        parts = {**{key: state[key] for key in self.state}, **images}
        return {gym_key(key): np.ascontiguousarray(values) for key, values in parts.items()}

    def describe(self, tasks: tuple[TaskSpec, ...]) -> Description:
        columns = self.layout.columns if self.is_flat else {}
        actions = action_box(self.spec.action)
        described = Description(self.spec, self.details, tasks, self.space, actions, columns)
        return described if self.state == self.layout.shapes else described.with_state(self.state)


def _image_box(image: ImageSpec) -> spaces.Box:
    limits: Any = np.finfo(image.dtype) if image.dtype.kind == "f" else np.iinfo(image.dtype)
    return spaces.Box(limits.min, limits.max, image.shape, image.dtype.type)


def _dict_of(state: Mapping[str, tuple[int, ...]], images: Mapping[str, ImageSpec]) -> spaces.Dict:
    parts: list[tuple[str, spaces.Space[Any]]] = [
        *((gym_key(key), state_box(*shape)) for key, shape in state.items()),
        *((gym_key(key), _image_box(image)) for key, image in images.items()),
    ]
    if len(dict(parts)) != len(parts):
        raise ConfigError(
            f"Two of {[*state, *images]} would share one Gymnasium key, in which a "
            "dot becomes an underscore. Rename one of them."
        )
    return spaces.Dict(parts)
