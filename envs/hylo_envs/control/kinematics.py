"""Damped least squares for many arms at once. Slots are the last axis.

It is all elementwise. LAPACK is slower on systems this small, and rounds differently from one
NumPy to the next, which would keep a recording from replaying.
"""

import functools

import numpy as np

_TWIST = 6  # three of position, then three of rotation


def jacobian_columns(axes: np.ndarray, anchors: np.ndarray, point: np.ndarray) -> np.ndarray:
    """From hinges' `(n, joints, 3)` axes and anchors, return `(joints, 6, n)` twists of `point`."""
    columns = np.empty((axes.shape[1], _TWIST, len(axes)))
    columns[:, 3:] = axes.transpose(1, 2, 0)
    axis = columns[:, 3:].swapaxes(0, 1)
    lever = np.subtract(point.T[:, None], anchors.T, order="C")
    for x, y, z in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        columns[:, x] = axis[y] * lever[z] - axis[z] * lever[y]
    return columns


def damped_steps(
    columns: np.ndarray, twist: np.ndarray, drift: np.ndarray, damping: np.ndarray | float
) -> np.ndarray:
    """Return the `(joints, n)` steps nearest to `drift` that make a `(k, n)` `twist`."""
    k = len(twist)
    # The system (J Jᵀ + damping) x = twist - J drift, with its right side as one more column.
    rows = np.concatenate([columns, -drift[:, None]], axis=1)
    system = np.add.reduce(columns[:, :, None] * rows[:, None])  # an outer axis adds in order
    system[:, k] += twist
    system.reshape(-1, twist.shape[1])[:: k + 2] += damping  # the diagonal
    for i, row in enumerate(system):  # Gauss-Jordan. A positive definite system needs no pivoting
        pivot = row / row[i]
        system -= system[:, i, None] * pivot
        row[...] = pivot
    return functools.reduce(np.add, (columns * system[:, k]).swapaxes(0, 1), drift)
