"""Native observations in Gymnasium's forms: one flat Box, or one flat Dict."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from hylo_core import BatchedObservation, ConfigError, FlatState, Layout, ObservationSpec
from hylo_core.errors import unknown
from hylo_wrappers.description import gym_key, state_box


def asks_for_images(keywords: Mapping[str, Any]) -> bool:
    return bool(keywords.get("cameras") or keywords.get("preset"))


class ObservationFormat:
    """The space of one slot, and the conversion of a batch's rows into it."""

    def __init__(
        self, spec: ObservationSpec, obs_mode: str | None, keywords: Mapping[str, Any]
    ) -> None:
        if keywords.get("cameras") and obs_mode == "state":
            raise ConfigError('obs_mode="state" has no room for cameras. Leave obs_mode out.')
        obs_mode = obs_mode or ("dict" if asks_for_images(keywords) or not spec.state else "state")
        if obs_mode not in ("state", "dict"):
            raise ConfigError(unknown("obs_mode", obs_mode, ["state", "dict"]))
        layout = Layout(spec.state)
        self.is_flat = obs_mode == "state"
        self.columns = layout.columns if self.is_flat else {}
        self.space: spaces.Space[Any] = state_box(layout.size) if self.is_flat else _dict_of(spec)

    def __call__(self, observation: BatchedObservation) -> Any:
        flat = observation.state.flat.astype(np.float32)
        if self.is_flat:
            return flat
        parts = {**FlatState(flat, observation.state.layout), **observation.images}
        return {gym_key(key): np.ascontiguousarray(values) for key, values in parts.items()}


def _dict_of(spec: ObservationSpec) -> spaces.Dict:
    parts: list[tuple[str, spaces.Space[Any]]] = [
        *((gym_key(key), state_box(*shape)) for key, shape in spec.state.items()),
        *(
            (gym_key(key), spaces.Box(0, 255, shape, np.uint8))
            for key, shape in spec.cameras.items()
        ),
    ]
    if len(dict(parts)) != len(parts):
        raise ConfigError(
            f"Two of {[*spec.state, *spec.cameras]} would share one Gymnasium key, in which a "
            "dot becomes an underscore. Rename one of them."
        )
    return spaces.Dict(parts)
