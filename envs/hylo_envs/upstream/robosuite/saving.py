"""All that a robosuite env's next step reads. Its own `get_state` leaves much of that out."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from hylo_core import SnapshotError

_DATA = ("time", "qpos", "qvel", "act", "ctrl", "qacc_warmstart", "mocap_pos", "mocap_quat")
_CONTROLLER = (
    "goal_pos",
    "goal_ori",
    "goal_qpos",
    "goal_qvel",
    "origin_pos",
    "origin_ori",
    "new_update",
)
_SAMPLER = ("_time_since_last_sample", "_sampled")


def save(env: Any) -> dict[str, Any]:
    values = [getattr(owner, name) for owner, name in _places(env)]
    return {"scene": _scene_digest(env), "values": values}


def load(env: Any, saved: dict[str, Any]) -> None:
    """Nothing is recomputed afterwards: `mj_forward` would overwrite the solver's warm start."""
    places = list(_places(env))
    if saved["scene"] != _scene_digest(env) or len(saved["values"]) != len(places):
        raise SnapshotError(
            "This snapshot's seed built another scene here than where it was taken."
        )
    for (owner, name), value in zip(places, saved["values"]):
        setattr(owner, name, value)


def _places(env: Any) -> Iterator[tuple[Any, str]]:
    robot = env.robots[0]
    if hasattr(robot, "part_controllers"):
        controllers, grippers = robot.part_controllers.values(), robot.gripper.values()
    else:  # robosuite 1.4
        controllers, grippers = [robot.controller], [robot.gripper]
    samplers = [each for each in env._observables.values() if each.is_enabled()]
    for owners, names in (
        ([env], ("timestep", "cur_time")),
        ([env.sim.data._data], _DATA),
        ([env.sim.model._model], ("site_rgba",)),
        (controllers, _CONTROLLER),
        (grippers, ("current_action",)),
        (samplers, _SAMPLER),
    ):
        yield from ((owner, name) for owner in owners for name in names if hasattr(owner, name))


def _scene_digest(env: Any) -> str:
    model = env.sim.model._model
    fields = (model.body_pos, model.body_quat, model.geom_size)
    values = np.concatenate([field.ravel() for field in fields])
    return hashlib.sha256((values.round(6) + 0.0).tobytes()).hexdigest()[:16]
