"""RoboCasa's kitchens. Each episode has a scene and an instruction of its own."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core import ConfigError, MissingDependencyError, TaskInstance, TaskSpec
from hylo_core.protocol.errors import unknown
from hylo_envs.upstream.robosuite import actions
from hylo_envs.upstream.robosuite.adapter import Adapter
from hylo_envs.upstream.robosuite.attributes import Attributes
from hylo_envs.upstream.robosuite.importing import import_robosuite

_SCENES = ("pretrain", "target", "all")
_SWITCH_AT = 0.5  # as in RoboCasa's own Gymnasium wrapper
_LOOKS = ("site_size", "geom_rgba")  # of the model: the stream of a tap, the colour of a sauce


def _module(name: str) -> Any:
    import_robosuite()
    return importlib.import_module(f"robocasa.utils.{name}")


class Kitchen(Adapter):
    name = "robocasa.kitchen"
    tested_versions = {"mujoco": "3.3.1"}
    camera_names = ("robot0_agentview_left", "robot0_agentview_right", "robot0_eye_in_hand")
    client_keywords = ("scenes",)

    def __init__(self, cameras: object = None, scenes: str = "pretrain") -> None:
        if scenes not in _SCENES:
            raise ConfigError(unknown("scenes", scenes, _SCENES))
        super().__init__(cameras, actions.action_space(True, "binary_close_01", switch_low=0.0))
        assert self.action.semantics
        self._switches = np.isin(self.action.semantics.dim_labels, actions.SWITCHES)
        self._scenes = scenes

    @staticmethod
    @functools.lru_cache(maxsize=None)
    def tasks() -> tuple[TaskSpec, ...]:
        sets = _module("dataset_registry").TASK_SET_REGISTRY
        horizon_of = _module("dataset_registry_utils").get_task_horizon
        return tuple(
            TaskSpec(
                id=f"robocasa/{name}",
                version="1",
                instruction="",  # RoboCasa words one for each episode
                max_steps=horizon_of(name),
                params={"env_name": name},
                tags=tuple(tag for tag, members in sets.items() if name in members),
            )
            for name in sets["all_tasks"]
        )

    def fingerprint(self) -> str:
        return self._scenes

    def begin(self, task: TaskInstance) -> Mapping[str, Any]:
        self.close()  # a reset builds a whole new kitchen anyway, and a new env has no past
        try:
            self.env = self.make(task.spec.params["env_name"], task.seed)
            self.env.rng = np.random.default_rng(task.seed)
            sensed = self.env.reset()
        except FileNotFoundError as error:
            raise MissingDependencyError(
                f"RoboCasa's kitchen assets are missing ({error}). In its runtime, run: "
                "python -m robocasa.scripts.download_kitchen_assets"
            ) from error
        self._order = actions.upstream_order(self.env.robots[0], is_mobile=True)
        self.sense_only_what_is_used()
        self._attributes = Attributes({**self.env.fixtures, "the task": self.env})
        return sensed

    def make(self, env_name: str, seed: int) -> Any:
        env = _module("env_utils").create_env(env_name, split=self._scenes, seed=seed)
        # It can't be asked to leave its cameras off, but it builds nothing until a reset.
        env.use_camera_obs = env.has_offscreen_renderer = False
        return env

    def save_env(self) -> dict[str, Any]:
        """Fixtures and tasks keep switches and timers in Python, and a tap draws from `rng`."""
        model = self.env.sim.model._model
        return {
            **super().save_env(),
            "attributes": self._attributes.save(),
            "looks": {name: getattr(model, name) for name in _LOOKS},
            "rng": self.env.rng.bit_generator.state,
        }

    def load_env(self, saved: dict[str, Any]) -> None:
        super().load_env(saved)
        if "attributes" in saved:  # 0.1.0's snapshots have none of these
            self._attributes.load(saved["attributes"])
            self.env.rng.bit_generator.state = saved["rng"]
            for name in _LOOKS:
                setattr(self.env.sim.model._model, name, saved["looks"][name])

    def instruction_of(self, task: TaskSpec) -> str:
        return task.instruction or self.env.get_ep_meta()["lang"]

    def command(self, action: np.ndarray) -> np.ndarray:
        switched = np.where(self._switches, np.where(action < _SWITCH_AT, -1.0, 1.0), action)
        return switched[self._order]

    def judge(self, reward: float, done: bool) -> tuple[float, bool]:
        success = bool(self.env._check_success())
        return float(success), success
