"""A batch simulates its own copy of the model, so a task's write to the original would be lost."""

import copy
import operator

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_envs.physics.fingerprints import OPTIONS


class SharedModel:
    """`model` is for tasks to read."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._original, self.model = model, copy.copy(model)
        arrays = [name for name in dir(model) if isinstance(getattr(model, name), np.ndarray)]
        self._fields = {name: operator.attrgetter(name) for name in (*arrays, *_OPTIONS)}

    def check_unchanged(self) -> None:
        for name, read in self._fields.items():
            if np.asarray(read(self.model)).tobytes() != np.asarray(read(self._original)).tobytes():
                raise ConfigError(
                    f"The task wrote to physics.model.{name}, which is only for reading. Change "
                    f"it in build_model or, for each slot, with physics.vary({name!r})."
                )

    def freeze(self) -> None:
        """From now on NumPy refuses a write, at no cost to a step."""
        self.check_unchanged()
        for read in self._fields.values():
            if isinstance(values := read(self.model), np.ndarray):
                values.flags.writeable = False


_OPTIONS = [f"opt.{name}" for name in OPTIONS]
