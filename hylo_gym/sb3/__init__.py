"""Stable-Baselines3 on our batched environments."""

from hylo_core.errors import require

require("stable_baselines3", extra="sb3")

from hylo_gym.sb3.asymmetric_policy import AsymmetricPolicy  # noqa: E402
from hylo_gym.sb3.training import resume, train  # noqa: E402
from hylo_gym.sb3.vec_env import VecEnv, make_vec_env  # noqa: E402

__all__ = ["AsymmetricPolicy", "VecEnv", "make_vec_env", "resume", "train"]
