"""Stable-Baselines3 on our batched environments."""

from hylo_core.protocol.errors import require

require("stable_baselines3", extra="sb3")

from hylo_gym.interfaces.sb3_vec_env import VecEnv, make_vec_env  # noqa: E402
from hylo_gym.learning.asymmetric_policy import AsymmetricPolicy  # noqa: E402
from hylo_gym.learning.onnx_export import to_onnx  # noqa: E402
from hylo_gym.learning.training import resume, train  # noqa: E402

__all__ = ["AsymmetricPolicy", "VecEnv", "make_vec_env", "resume", "to_onnx", "train"]
