"""ManiSkill's robots and control modes, declared so that a spec needs no simulation."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from hylo_core import ActionSemantics, BoxSpace, ConfigError
from hylo_core.protocol.action_formats import POSITION_LABELS, ROTATION_LABELS
from hylo_core.protocol.errors import unknown

# Each of ManiSkill's modes, and ours that describes it. A `target` mode adds to its last target.
_MODES: dict[str, Any] = {
    "pd_joint_delta_pos": "joint_delta",
    "pd_joint_pos": "joint_pos",
    "pd_joint_target_delta_pos": "joint_delta",
    "pd_joint_vel": "joint_vel",
    "pd_joint_pos_vel": "joint_pos",
    "pd_joint_delta_pos_vel": "joint_delta",
    "pd_ee_delta_pos": "eef_delta_pos",
    "pd_ee_delta_pose": "eef_delta_pose",
    "pd_ee_target_delta_pos": "eef_delta_pos",
    "pd_ee_target_delta_pose": "eef_delta_pose",
    "pd_ee_pose": "eef_abs_pose",
}
_MOVE, _TURN, _SPEED, _REACH = 0.1, -0.1, 1.0, 2.0  # a positive command turns the negative way


class Robot(NamedTuple):
    joints: tuple[str, ...]  # those that the action drives
    steps: tuple[float, ...]  # what a 1 asks of each, in a delta mode
    limits: tuple[tuple[float, float], ...]
    modes: tuple[str, ...]
    has_gripper: bool = False
    passive_joints: int = 0

    def upstream_mode(self, name: str) -> str:
        """Take ManiSkill's name of a mode, or ours."""
        aliases = {_MODES[mode]: mode for mode in reversed(self.modes)}
        if name not in (*self.modes, *aliases):
            raise ConfigError(unknown("control_mode", name, [*self.modes, *reversed(aliases)]))
        return aliases.get(name, name)

    def action_space(self, mode: str) -> BoxSpace:
        kind, turns = _MODES[mode], ROTATION_LABELS["axis_angle"]
        rows: list[tuple[str, float | None, float, float]]
        if kind == "joint_pos":
            rows = [(joint, None, *limit) for joint, limit in zip(self.joints, self.limits)]
        elif kind == "eef_abs_pose":
            rows = [(label, None, -_REACH, _REACH) for label in POSITION_LABELS]
            rows += [(label, None, -2 * math.pi, 2 * math.pi) for label in turns]
        else:
            steps = {
                "joint_delta": dict(zip(self.joints, self.steps)),
                "joint_vel": dict.fromkeys(self.joints, _SPEED),
                "eef_delta_pos": dict.fromkeys(POSITION_LABELS, _MOVE),
                "eef_delta_pose": {
                    **dict.fromkeys(POSITION_LABELS, _MOVE),
                    **dict.fromkeys(turns, _TURN),
                },
            }[kind]
            rows = [(label, step, -1.0, 1.0) for label, step in steps.items()]
        if mode.endswith("pos_vel"):
            rows += [(f"{joint}/vel", _SPEED, -1.0, 1.0) for joint in self.joints]
        if self.has_gripper:
            rows.append(("gripper", None, -1.0, 1.0))
        labels, max_step, low, high = zip(*rows)
        semantics = ActionSemantics(
            control_mode=kind,
            # A delta is Euler angles too, but of 0.1 rad at most, where the two forms agree.
            # The protocol has no name for an absolute pose's, so that stays undeclared.
            rotation_repr="axis_angle" if kind == "eef_delta_pose" else None,
            gripper="continuous_open_positive" if self.has_gripper else None,
            dim_labels=labels,
            max_step=max_step if any(max_step) else None,
        )
        return BoxSpace(
            shape=(len(rows),), low=low, high=high, semantics=semantics, dtype="float32"
        )


def _symmetric(*limits: float) -> list[tuple[float, float]]:
    return [(-limit, limit) for limit in limits]


PANDA_STICK = Robot(
    tuple(f"joint{number}" for number in range(1, 8)),
    (0.1,) * 7,
    (
        *_symmetric(2.8973, 1.7628, 2.8973),
        *((-3.0718, -0.0698), (-2.8973, 2.8973), (-0.0175, 3.7525), (-2.8973, 2.8973)),
    ),
    tuple(_MODES),
)
PANDA = PANDA_STICK._replace(has_gripper=True)
SO100 = Robot(
    ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "jaw"),
    (0.05,) * 5 + (0.2,),
    tuple(_symmetric(2.0, 1.5708, 1.5708, 1.8, 3.14159, 1.1)),
    tuple(_MODES)[:3],
)
CARTPOLE = Robot(("slider",), (1.0,), ((-1.8, 1.8),), tuple(_MODES)[:1], passive_joints=1)
