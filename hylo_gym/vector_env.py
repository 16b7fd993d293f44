"""Gymnasium's spec of an id names the VectorEnv by this path, and datasets store that spec."""

from hylo_gym.interfaces.vector_env import VectorEnv

__all__ = ["VectorEnv"]
