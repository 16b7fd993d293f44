"""Privileged state, for a critic or a logger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from hylo_core import CapabilityError, ConfigError, EpisodeError, Episodes, Layout
from hylo_core.protocol.errors import unknown
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import AnyEnv, state_box
from hylo_wrappers.hooks import hooks_below
from hylo_wrappers.vector_info import latest


class PrivilegedObservation(Wrapper):
    """Joins the privileged `keys` (default: all) into one float32 vector named `privileged`.

    It goes `into` the observation, where a flat one moves under the key `observation`, or into
    the info. `state()` returns the latest, and `privileged_layout` locates each key in it.
    """

    def __init__(
        self,
        env: AnyEnv,
        keys: Sequence[str] | None = None,
        into: Literal["observation", "info"] = "observation",
    ) -> None:
        super().__init__(env)
        hooks, inner = hooks_below(self), self.description
        if into not in ("observation", "info"):
            raise ConfigError(unknown("destination", into, ["observation", "info"]))
        declared = inner.details.privileged
        if not declared:
            raise CapabilityError(f"{inner.spec.name} declares no privileged keys.")
        keys = [keys] if isinstance(keys, str) else keys or list(declared)
        for key in keys:
            if key not in declared:
                raise ConfigError(unknown("privileged key", key, declared))
        layout = Layout({key: declared[key] for key in keys})
        self.privileged_layout, self.state_space = layout.columns, state_box(layout.size)
        self._state: np.ndarray | None = None
        self.changes_observations = into == "observation"
        if self.changes_observations:
            space = inner.observation_space
            parts = space.items() if isinstance(space, spaces.Dict) else [("observation", space)]
            space = spaces.Dict([*parts, ("privileged", self.state_space)])
            self.redescribe(replace(inner, observation_space=space))
        hooks.reporters["privileged"] = _Joined(tuple(layout.columns))

    def state(self) -> np.ndarray:
        """Return the privileged vector that goes with the latest observation."""
        if self._state is None:
            raise EpisodeError("There is no state before the first reset.")
        return self._state.copy()

    def transform_observation(self, observation: Any, info: dict[str, Any]) -> Any:
        self._state = latest(info, "privileged", self._state)
        if not self.changes_observations:
            return observation
        del info["privileged"]
        info.pop("_privileged", None)
        parts = observation if isinstance(observation, dict) else {"observation": observation}
        return parts | {"privileged": self.state()}


@dataclass(frozen=True)
class _Joined:
    keys: tuple[str, ...]

    def __call__(self, batch: Episodes) -> np.ndarray:
        state = batch.privileged_state()
        rows = [state[key].reshape(batch.batch_size, -1) for key in self.keys]
        return np.concatenate(rows, axis=1, dtype=np.float32)
