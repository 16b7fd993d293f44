"""Models that 0.1.0 saved name this class by this path."""

from hylo_gym.learning.standardise import Standardise

__all__ = ["Standardise"]
