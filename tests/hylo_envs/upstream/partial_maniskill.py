"""ManiSkill's own reset on four rows that have no scene, since its batches need CUDA."""

from unittest import mock

import numpy as np
import torch
from mani_skill.envs.sapien_env import BaseEnv

from hylo_envs.upstream.maniskill.scene import reset_rows


class Rows(BaseEnv):
    gpu_sim_enabled = False

    def __init__(self):
        self.num_envs, self.device, self.agent, self.scene = 4, "cpu", None, mock.Mock()
        self.reconfiguration_freq = self._reconfig_counter = 0
        self._enhanced_determinism, self._batched_rng_backend = False, "numpy:random_state"
        self._elapsed_steps, self.draws = torch.zeros(4), []
        self._clear_sim_state = self.get_obs = mock.Mock()
        self.get_info = dict

    def _initialize_episode(self, env_idx, options):
        self.draws = self._batched_episode_rng[env_idx].randint(2**31).tolist()


env = Rows()
env.reset(seed=[0, 1, 2, 3])
before = list(env._batched_episode_rng.rngs)
reset_rows(env, np.array([30, 10]), np.array([3, 1]))
assert env.draws == [np.random.RandomState(seed).randint(2**31) for seed in (30, 10)]
kept = [one is other for one, other in zip(before, env._batched_episode_rng.rngs, strict=True)]
assert (kept, env._episode_seed.tolist()) == ([True, False, True, False], [0, 10, 2, 30])
