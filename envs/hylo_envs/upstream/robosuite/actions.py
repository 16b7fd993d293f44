"""robosuite's actions, by name. Its own order differs between robots, and in RoboCasa."""

from __future__ import annotations

from typing import Any

import numpy as np

from hylo_core import ActionSemantics, BoxSpace, EnvironmentFault
from hylo_core.protocol.action_formats import POSITION_LABELS, ROTATION_LABELS

# Each part of a composite controller: its labels, and what a 1 asks of each.
_ARM_PARTS: dict[str, dict[str, float | None]] = {
    "right": {
        **dict.fromkeys(POSITION_LABELS, 0.05),
        **dict.fromkeys(ROTATION_LABELS["axis_angle"], 0.5),
    },
    "right_gripper": {"gripper": None},
}
_MOBILE_PARTS: dict[str, dict[str, float | None]] = {
    **_ARM_PARTS,
    "base": dict.fromkeys(("base/x", "base/y", "base/yaw")),
    "torso": {"torso/z": 0.05},
    "base_mode": {"base/mode": None},
}
SWITCHES = ("gripper", "base/mode")


def action_space(
    is_mobile: bool, gripper: str = "binary_close_positive", switch_low: float = -1.0
) -> BoxSpace:
    parts = _MOBILE_PARTS if is_mobile else _ARM_PARTS
    steps = {label: step for part in parts.values() for label, step in part.items()}
    return BoxSpace(
        shape=(len(steps),),
        low=tuple(switch_low if label in SWITCHES else -1.0 for label in steps),
        high=(1.0,) * len(steps),
        semantics=ActionSemantics(
            control_mode="eef_delta_pose",
            rotation_repr="axis_angle",
            gripper=gripper,
            dim_labels=tuple(steps),
            max_step=tuple(steps.values()),
        ),
    )


def upstream_order(robot: Any, is_mobile: bool) -> np.ndarray:
    """Return, for each value of a robosuite 1.5 robot's action, the index of ours that it takes."""
    parts, sources, first = _MOBILE_PARTS if is_mobile else _ARM_PARTS, {}, 0
    for name, labels in parts.items():
        sources[name] = np.arange(first, first + len(labels))
        first += len(labels)
    order = robot.create_action_vector(sources).astype(int)
    if sorted(order) != list(range(first)):
        raise EnvironmentFault(f"This robot's controller doesn't have the parts {list(parts)}.")
    return order
