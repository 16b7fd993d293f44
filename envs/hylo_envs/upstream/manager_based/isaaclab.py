"""Isaac Lab 3's manager-based tasks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.upstream.manager_based.declaration import Declaration
from hylo_envs.upstream.manager_based.isaaclab_history import ObservationHistory
from hylo_envs.upstream.manager_based.simulator import ManagerBased


class IsaacLab(ManagerBased):
    name = "isaaclab.any"
    tested_versions = {"isaaclab": "3.0.0"}
    policy_group, resets_itself = "policy", True

    def __init__(
        self,
        batch_size: int = 1,
        env_id: str | None = None,
        device: str | None = None,
        ground: bool = True,
        groups: Sequence[str] | None = None,
    ) -> None:
        self._has_ground = ground
        super().__init__(batch_size, env_id, device, groups)

    def configure(self, config: Any) -> None:
        """Override this to change the task's config."""

    def make(self, device: str, seed: int) -> Any:
        import gymnasium as gym
        from isaaclab.app import launch_simulation
        from isaaclab_tasks.utils import parse_env_cfg  # registers the tasks

        managed = [
            id_ for id_, spec in gym.registry.items() if "ManagerBased" in str(spec.entry_point)
        ]
        if self.env_id not in managed:
            raise ConfigError(unknown("manager-based task", self.env_id, managed))
        config = parse_env_cfg(self.env_id, device=device, num_envs=self.batch_size)
        config.seed, config.compute_final_obs, config.terminations.time_out = seed, True, None
        if not self._has_ground:
            config.scene.ground = None
        self.configure(config)
        self.resources.enter_context(launch_simulation(config, {"device": device}))
        env: Any = gym.make(self.env_id, cfg=config).unwrapped
        self._history = ObservationHistory(env.observation_manager)
        return env

    def _reset_rows(self, slots: np.ndarray) -> Any:
        with self._history.kept_outside(slots, self.batch_size):
            return super()._reset_rows(slots)


class Cartpole(IsaacLab):
    name, env_id, instruction = "isaaclab.cartpole", "Isaac-Cartpole", "Keep the pole upright."
    declared = Declaration(
        {"policy": {"joint_pos_rel": 2, "joint_vel_rel": 2}},
        ("joint_effort/slider_to_cart",),
        60,
        300,
    )
