"""vla-eval's DimSpec formats, as our action semantics. They give no scale, so we declare none."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core import ActionSemantics, BoxSpace, ConfigError
from hylo_core.protocol.action_formats import POSITION_LABELS, ROTATION_LABELS
from hylo_core.protocol.errors import unknown

USUAL_ACTION = {
    "position": "delta_xyz",
    "rotation": "axis_angle",
    "gripper": "binary_close_positive",
}
_TURN, _GRIPPER, _ANY = ROTATION_LABELS["axis_angle"], ("gripper",), float(np.finfo(np.float32).max)
# For each component, each format's labels and bounds.
_FORMATS: dict[str, dict[str, tuple[tuple[str, ...], float, float]]] = {
    "position": {
        "delta_xyz": (POSITION_LABELS, -1, 1),
        "absolute_xyz": (POSITION_LABELS, -_ANY, _ANY),
    },
    "rotation": {
        "axis_angle": (_TURN, -3.15, 3.15),
        "euler_xyz": (_TURN, -3.15, 3.15),
        "quaternion_xyzw": (ROTATION_LABELS["quat_xyzw"], -1, 1),
        "rot6d_interleaved": (tuple(f"eef_rot/{c}{r}" for r in "xyz" for c in "xy"), -1, 1),
    },
    "gripper": {
        "binary_close_positive": (_GRIPPER, -1, 1),
        "binary_close_negative": (_GRIPPER, -1, 1),
        "binary_close_01": (_GRIPPER, 0, 1),
        "continuous_01": (_GRIPPER, 0, 1),  # which end closes is not said, so it never converts
    },
    "base_motion": {"base_velocity3_torso1": (("base/x", "base/y", "base/yaw", "torso/z"), -1, 1)},
    "control_mode": {"base_mode_01": (("base/mode",), 0, 1)},
}
# The protocol has no Euler angles, so their form stays undeclared and never converts.
_OUR_NAMES = {
    "axis_angle": "axis_angle",
    "quaternion_xyzw": "quat_xyzw",
    "rot6d_interleaved": "rot6d",
}


def action_space(formats: Mapping[str, str]) -> BoxSpace:
    rows = []
    for component, form in formats.items():
        if component not in _FORMATS:
            raise ConfigError(unknown("action component", component, _FORMATS))
        if form not in _FORMATS[component]:
            raise ConfigError(unknown(f"{component} format", form, _FORMATS[component]))
        labels, low, high = _FORMATS[component][form]
        rows += [(label, low, high) for label in labels]
    rotation = formats.get("rotation")
    modes: dict[Any, Any] = {
        ("delta_xyz", False): "eef_delta_pos",
        ("delta_xyz", True): "eef_delta_pose",
        ("absolute_xyz", True): "eef_abs_pose",
    }
    if (mode := modes.get((formats.get("position"), bool(rotation)))) is None:
        raise ConfigError("action needs a position and, if that is absolute, a rotation.")
    names, lows, highs = zip(*rows)
    semantics = ActionSemantics(
        control_mode=mode,
        rotation_repr=_OUR_NAMES.get(rotation or ""),
        gripper=formats.get("gripper"),
        dim_labels=names,
    )
    return BoxSpace(shape=(len(rows),), low=lows, high=highs, semantics=semantics)
