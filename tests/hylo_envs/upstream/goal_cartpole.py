"""Isaac Lab's cart-pole, with a termination term `success` and a group `critic`."""

import copy

from hylo_envs.upstream.manager_based.isaaclab import IsaacLab


class GoalCartpole(IsaacLab):
    env_id = "Isaac-Cartpole"

    def configure(self, config):
        success = config.terminations.success = copy.deepcopy(
            config.terminations.cart_out_of_bounds
        )
        success.params["bounds"] = (-100.0, 1.5)
        config.observations.critic = copy.deepcopy(config.observations.policy)
