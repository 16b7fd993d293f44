"""The Panda as Franka publishes it, without MuJoCo."""

import numpy as np
from scipy.spatial.transform import Rotation

QUARTER = np.pi / 2
# Franka's table, in Craig's convention: a, d and alpha. The last row ends between the fingertips.
DH = [
    (0, 0.333, 0),
    (0, 0, -QUARTER),
    (0, 0.316, QUARTER),
    (0.0825, 0, QUARTER),
    (-0.0825, 0.384, -QUARTER),
    (0, 0, QUARTER),
    (0.088, 0, QUARTER),
    (0, 0.107 + 0.1034, 0),
]
LOW = (-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973)
HIGH = (2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973)


def hand_pose(angles):
    position, rotation = np.zeros(3), Rotation.identity()
    for (a, d, alpha), theta in zip(DH, [*angles, -np.pi / 4], strict=True):
        rotation = rotation * Rotation.from_euler("x", alpha)
        position = position + rotation.apply([a, 0, d])
        rotation = rotation * Rotation.from_euler("z", theta)
    return position, rotation
