"""The three forms of a rotation, to and from SciPy's. Nothing else in the core imports this."""

import numpy as np
from scipy.spatial.transform import Rotation

from hylo_core.protocol.action_formats import matrix_to_rot6d, rot6d_to_matrix, usable_quat


def decode(values: np.ndarray, form: str) -> Rotation:
    if form == "rot6d":
        return Rotation.from_matrix(rot6d_to_matrix(values))
    if form == "quat_xyzw":
        return Rotation.from_quat(usable_quat(values))
    return Rotation.from_rotvec(values)


def encode(rotations: Rotation, form: str) -> np.ndarray:
    if form == "rot6d":
        return matrix_to_rot6d(rotations.as_matrix())
    return rotations.as_quat(canonical=True) if form == "quat_xyzw" else rotations.as_rotvec()
