"""What a state key tells of: the robot itself, a camera's calibration, or the scene."""

from __future__ import annotations

import re

from hylo_core.protocol.contracts import EnvDetails, EnvSpec

# A key such as eef_to_object is about the scene.
_OF_THE_ROBOT = re.compile(r"(?!.*_to_)((joint|eef|finger|base)_.*|gripper|states?|pos|vel)")


def robot_keys(spec: EnvSpec, details: EnvDetails) -> list[str]:
    """Return those that a real robot could sense of itself."""
    declared = [key for part in details.parts.values() for key in part.get("state", ())]
    is_ours = declared.__contains__ if declared else _OF_THE_ROBOT.fullmatch
    return [key for key in spec.observation.state if is_ours(key)]


def calibration_keys(spec: EnvSpec) -> list[str]:
    seen = spec.observation
    keys = (f"{name}_{matrix}" for name in seen.cameras for matrix in ("intrinsics", "extrinsics"))
    return [key for key in keys if key in seen.state]


def without_calibration(spec: EnvSpec) -> dict[str, tuple[int, ...]]:
    """Return the state's shapes, less the last keys, which depend on the choice of cameras."""
    of_cameras = calibration_keys(spec)
    return {key: shape for key, shape in spec.observation.state.items() if key not in of_cameras}
