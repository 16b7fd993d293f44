"""Observations under LeRobot's keys, and the attributes that its evaluation loop asks for."""

from typing import Any

import numpy as np
from gymnasium import spaces

from hylo_core import Layout
from hylo_core.batch.task_array import TaskInSplit
from hylo_core.protocol.contracts import image_specs
from hylo_core.protocol.state_keys import calibration_keys, robot_keys
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import AnyEnv, Description, gym_key, state_box
from hylo_wrappers.hooks import hooks_below
from hylo_wrappers.vector_info import latest


class LeRobotKeys:
    """Turns observations into `agent_pos`, `environment_state` and `pixels`, less any empty one."""

    def __init__(self, description: Description) -> None:
        self._description, seen = description, description.spec.observation
        self._parts: dict[str, dict[str, tuple[int, ...]]] = {}
        of_the_robot = robot_keys(description.spec, description.details)
        calibration = calibration_keys(description.spec)
        for key, shape in seen.state.items():
            if key not in calibration:
                part = "agent_pos" if key in of_the_robot else "environment_state"
                self._parts.setdefault(part, {})[key] = shape
        self.state = {part: (Layout(shapes).size,) for part, shapes in self._parts.items()}
        columns = {} if "agent_pos" in self.state else description.details.robot_columns
        self._columns = {key: list(each) for key, each in columns.items() if key in seen.state}
        if self._columns:
            self.state["agent_pos"] = (sum(map(len, self._columns.values())),)
        boxes: dict[str, Any] = {part: state_box(*shape) for part, shape in self.state.items()}
        has_images = isinstance(description.observation_space, spaces.Dict)
        images = image_specs(description.spec, description.details) if has_images else {}
        self._cameras = [gym_key(key) for key, image in images.items() if image.is_rgb]
        # LeRobot's pixels are RGB, so depth and the like keep their own names.
        others = [key for key, image in images.items() if not image.is_rgb]
        self.others = [gym_key(key) for key in (*others, *calibration) if has_images]
        inner: Any = description.observation_space
        if self._cameras:
            boxes["pixels"] = spaces.Dict({name: inner[name] for name in self._cameras})
        boxes |= {key: inner[key] for key in self.others}
        self.space = spaces.Dict(boxes)

    def __call__(self, observation: Any) -> dict[str, Any]:
        parts: dict[str, Any] = {
            part: np.concatenate([self._row(observation, *key) for key in shapes.items()], axis=-1)
            for part, shapes in self._parts.items()
        }
        if self._columns:
            read = self._description.read
            picked = [read(observation, key)[..., each] for key, each in self._columns.items()]
            parts["agent_pos"] = np.concatenate(picked, axis=-1)
        if self._cameras:
            parts["pixels"] = {name: observation[name] for name in self._cameras}
        return parts | {key: observation[key] for key in self.others}

    def _row(self, observation: Any, key: str, shape: tuple[int, ...]) -> np.ndarray:
        values = self._description.read(observation, key)
        rank = 1 if key in self._description.layout else len(shape)
        return values.reshape(*values.shape[: values.ndim - rank], -1)


class LeRobotObservation(Wrapper):
    """Makes an env fit for LeRobot's `rollout` and `eval_policy`."""

    changes_observations = True

    def __init__(self, env: AnyEnv) -> None:
        super().__init__(env)
        self.needs_observations()
        self._batch, self._keys = hooks_below(self).batch, LeRobotKeys(self.description)
        self._unstarted = TaskInSplit(self.env.unwrapped.hooks.task)
        self._instructions = np.full(self.batch_shape, "", object)
        changes = {
            "observation_space": self._keys.space,
            "observations_changed_by": type(self).__name__,
        }
        self.redescribe(self.description.with_state(self._keys.state, layout={}, **changes))

    def transform_observation(self, observation: Any, info: dict[str, Any]) -> Any:
        if "instruction" in info:
            self._instructions = latest(info, "instruction", self._instructions)
        return self._keys(observation)

    @property
    def task_description(self) -> Any:
        return self._instructions.tolist()

    def call(self, name: str) -> list[Any]:
        """Answer for each slot, as Gymnasium's own vector envs would."""
        if name == "task_description":
            return list(self.task_description)
        if name == "render":
            return list(self.env.render())
        if name not in ("task", "_max_episode_steps"):
            return [getattr(self, name)] * self._batch.batch_size
        tasks = [(scenario or self._unstarted).spec for scenario in self._batch.scenarios]
        longest = max(map(self._batch.horizon_of, tasks))  # LeRobot reads only the first slot's
        return [task.id if name == "task" else longest for task in tasks]

    get_attr = call
