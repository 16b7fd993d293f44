"""mjlab's tasks."""

from __future__ import annotations

import os
from typing import Any

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown
from hylo_envs.upstream.manager_based.declaration import Declaration
from hylo_envs.upstream.manager_based.simulator import ManagerBased


class Mjlab(ManagerBased):
    name = "mjlab.any"
    tested_versions = {"mjlab": "1.6.1", "mujoco": "3.11.0"}
    policy_group, resets_itself = "actor", False

    def make(self, device: str, seed: int) -> Any:
        os.environ.setdefault("MUJOCO_GL", "disable")  # nothing is drawn
        from mjlab.envs import ManagerBasedRlEnv
        from mjlab.tasks import registry  # importing the package registers the tasks

        if self.env_id not in registry.list_tasks():
            raise ConfigError(unknown("mjlab task", self.env_id, registry.list_tasks()))
        config = registry.load_env_cfg(self.env_id)
        config.seed, config.scene.num_envs, config.auto_reset = seed, self.batch_size, False
        config.terminations.pop("time_out", None)
        return ManagerBasedRlEnv(config, device=device)


_CARTPOLE = {"cart_pos": 1, "pole_angle": 2, "cart_vel": 1, "pole_vel": 1}
_LIFT = {"joint_pos": 8, "joint_vel": 8, "ee_to_cube": 3, "cube_to_goal": 3, "actions": 7}
_YAM = (*(f"joint{number}" for number in range(1, 7)), "left_finger")


class CartpoleBalance(Mjlab):
    name, env_id = "mjlab.cartpole_balance", "Mjlab-Cartpole-Balance"
    instruction = "Keep the pole upright."
    declared = Declaration({"actor": _CARTPOLE, "critic": _CARTPOLE}, ("effort/slider",), 20, 1000)


class LiftCube(Mjlab):
    name, env_id = "mjlab.lift_cube", "Mjlab-Lift-Cube-Yam"
    instruction, judges_success = "Lift the cube to the goal.", True
    declared = Declaration(
        {"actor": _LIFT, "critic": _LIFT}, tuple(f"joint_pos/{joint}" for joint in _YAM), 50, 1000
    )

    def success(self) -> Any:
        return self.env.command_manager.get_term("lift_height").compute_success()
