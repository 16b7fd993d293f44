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


class RememberingCartpole(IsaacLab):
    """Its policy sees the last three instants, its teacher the present, and a third group lags."""

    env_id = "Isaac-Cartpole"

    def configure(self, config):
        groups = config.observations
        groups.teacher, groups.late = copy.deepcopy(groups.policy), copy.deepcopy(groups.policy)
        groups.teacher.concatenate_terms = False
        groups.policy.joint_pos_rel.history_length = 3
        groups.late.joint_pos_rel.delay_min_lag = groups.late.joint_pos_rel.delay_max_lag = 2
