"""What a MuJoCo task may ask of its physics, on any back end."""

from typing import Protocol

import mujoco
import numpy as np


class Physics(Protocol):
    """`n` simulations of one model. Quaternions are MuJoCo's: wxyz.

    Every array is a live view, so bind it once, in the task's `setup`. A task may write to the
    five below. What the methods return is read-only, and describes the same instant as `qpos`.
    """

    model: mujoco.MjModel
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

    def vary(self, field: str) -> np.ndarray:
        """Return a writable `(n, …)` field of `MjModel`, such as "body_mass".

        Resets and snapshots leave it alone: write it in `Task.derive`, from the task's arrays.
        """

    def derive_constants(self, slots: np.ndarray) -> None:
        """Run `mj_setConst`, after varying a mass, an inertia or a size."""
