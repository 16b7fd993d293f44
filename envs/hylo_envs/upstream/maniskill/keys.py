"""ManiSkill's observations under our keys: in the robot's base frame, with xyzw quaternions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Callable, NamedTuple

import numpy as np

from hylo_envs.upstream.frames import BaseFrame
from hylo_envs.upstream.maniskill.robots import Robot

_OPEN_WIDTH = 0.08  # m
_XYZW = np.array([4, 5, 6, 3])  # of a pose, which is a position and then wxyz
_WORDS = {"tcp": "eef", "obj": "object", "goal": "target"}  # theirs, and our arms'
_SCALARS = {"is_grasped": "flag", "box_hole_radius": "m"}


class Key(NamedTuple):
    """`read` takes the `(k, …)` array that ManiSkill calls `source`."""

    name: str
    size: int
    unit: str
    source: str
    read: Callable[[np.ndarray, BaseFrame], np.ndarray]


def _columns(columns: Any) -> Callable[[np.ndarray, BaseFrame], np.ndarray]:
    return lambda values, _: values[:, columns]


def robot_keys(robot: Robot, mode: str) -> Iterator[Key]:
    count = len(robot.joints) + robot.passive_joints
    arm, fingers = _columns(slice(count)), _columns(slice(count, None))
    unit = "m, rad" if robot.passive_joints else "rad"
    yield Key("joint_pos", count, unit, "qpos", arm)
    yield Key("joint_vel", count, f"{unit}/s", "qvel", arm)
    if robot.has_gripper:
        yield Key("gripper", 1, "0 closed, 1 open", "qpos", _opening)
        yield Key("finger_pos", 2, "m", "qpos", fingers)
        yield Key("finger_vel", 2, "m/s", "qvel", fingers)
    if mode.startswith("pd_joint_target"):
        yield Key("joint_target", count, "rad", "target_qpos", arm)
    elif mode.startswith("pd_ee_target"):  # in the base frame already
        yield Key("eef_target_pos", 3, "m", "target_pose", _columns(slice(3)))
        yield Key("eef_target_quat", 4, "xyzw", "target_pose", _columns(_XYZW))


def _opening(qpos: np.ndarray, _: BaseFrame) -> np.ndarray:
    return np.minimum(np.maximum((qpos[:, -2:-1] + qpos[:, -1:]) / _OPEN_WIDTH, 0), 1)


def extra_keys(sources: Sequence[str]) -> Iterator[Key]:
    """A task's own values. Their names say what they are."""
    for source in sources:
        *words, kind = (_WORDS.get(word, word) for word in source.split("_"))
        stem, name = "_".join(words), "_".join([*words, kind])
        if source in _SCALARS:
            yield Key(name, 1, _SCALARS[source], source, lambda values, _: values.reshape(-1, 1))
        elif kind == "pose":
            yield Key(f"{stem}_pos", 3, "m", source, lambda pose, base: base.point(pose[:, :3]))
            yield Key(
                f"{stem}_quat", 4, "xyzw", source, lambda pose, base: base.quat(pose[:, _XYZW])
            )
        elif kind == "size":
            yield Key(name, 3, "m", source, _columns(slice(3)))
        elif kind == "pos" and "to" not in words:
            yield Key(name, 3, "m", source, lambda point, base: base.point(point))
        else:
            unit = "m" if kind == "pos" else "rad/s" if "angular" in words else "m/s"
            yield Key(
                stem if kind == "pos" else name, 3, unit, source, lambda v, base: base.vector(v)
            )


def arrays_in(observation: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Return the tensors of a nested observation, by their innermost names."""
    arrays: dict[str, np.ndarray] = {}
    for name, value in observation.items():
        arrays.update(arrays_in(value) if isinstance(value, dict) else {name: value.cpu().numpy()})
    return arrays
