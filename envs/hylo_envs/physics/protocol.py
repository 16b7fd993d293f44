"""What a MuJoCo task may ask of its physics, on any back end."""

from typing import Protocol

import mujoco
import numpy as np


class Physics(Protocol):
    """`n` simulations of one model. Quaternions are MuJoCo's: wxyz.

    Every array is a live view, so bind it once, in the task's `setup`. A task may write to the
    five below. What the methods return is read-only, and describes the same instant as `qpos`.
    """

    model: mujoco.MjModel  # only for reading
    qpos: np.ndarray
    qvel: np.ndarray
    ctrl: np.ndarray
    mocap_pos: np.ndarray
    mocap_quat: np.ndarray

    def data(self, field: str) -> np.ndarray:
        """Return an `(n, …)` field of `MjData`, such as "site_xpos"."""

    def body(self, name: str) -> np.ndarray:
        """Return the `(n, 3)` position of a body's origin, in the world."""

    def sensor(self, name: str) -> np.ndarray:
        """Return the `(n, size)` values of a sensor."""

    def force_on(self, body: str) -> np.ndarray:
        """Return a writable `(n, 3)` force in newtons, along the world's axes.

        It pushes on the body's centre of mass until it is changed, or the episode ends.
        """

    def vary(self, field: str) -> np.ndarray:
        """Return a writable `(n, …)` field of `MjModel`, such as "body_mass" or "opt.gravity".

        Resets and snapshots leave it alone: write it in `Task.derive`, from the task's arrays.
        The engine works out whatever MuJoCo derives from it.
        """

    def derive_constants(self, slots: np.ndarray) -> None:
        """Do that at once. The engine does it anyway, before the physics next runs."""
