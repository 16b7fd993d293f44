"""The gripper of every slot: how far it is open, and the commands that open it."""

import functools
from collections.abc import Sequence

import numpy as np

from hylo_envs.physics.protocol import Physics
from hylo_envs.robots.mounts import Mount


class Fingers:
    def __init__(self, physics: Physics, mount: Mount) -> None:
        gripper, model = mount.geometry.gripper, physics.model
        assert gripper
        names = mount.geometry.skeleton.names(gripper.joints)
        self._qpos, self._ctrl, self._open = physics.qpos, physics.ctrl, gripper.open
        self._joints = [model.joint(mount.prefix + name).qposadr[0] for name in names]
        travels = gripper.open - gripper.closed
        self._measured = list(zip(self._joints, gripper.closed, travels, strict=True))[
            : gripper.servos
        ]
        self._columns = control_columns(physics, mount.prefix, mount.actuators.fingers)
        self._closing, opening = mount.actuators.finger_commands
        self._travel = opening - self._closing

    def place(self, slots: np.ndarray) -> None:
        """Put `slots` at rest, wide open."""
        self._qpos[np.ix_(slots, self._joints)] = self._open
        columns = np.arange(self._ctrl.shape[1])[self._columns]
        self._ctrl[np.ix_(slots, columns)] = self._closing + self._travel

    def opening(self) -> np.ndarray:
        """Return `(n, 1)` values, from 0 (closed) to 1 (open)."""
        shares = [(self._qpos[:, at] - closed) / travel for at, closed, travel in self._measured]
        mean = functools.reduce(np.add, shares) / len(shares)
        return np.minimum(np.maximum(mean, 0), 1)[:, None]

    def drive(self, opening: np.ndarray) -> None:
        self._ctrl[:, self._columns] = self._closing + opening * self._travel


def control_columns(physics: Physics, prefix: str, actuators: Sequence[str]) -> slice | list[int]:
    """Return where these actuators are in `ctrl`: a slice if it can be, which is quicker."""
    model = physics.model
    columns = [int(model.actuator_ctrladr[model.actuator(prefix + name).id]) for name in actuators]
    in_a_row = range(columns[0], columns[-1] + 1)
    return slice(in_a_row.start, in_a_row.stop) if columns == list(in_a_row) else columns
