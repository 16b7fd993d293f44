"""Gymnasium's spec of an id names the Env by this path, and exported datasets store that spec."""

from hylo_gym.interfaces.env import Env

__all__ = ["Env"]
