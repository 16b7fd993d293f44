"""Models that 0.1.0 saved name this class by this path."""

from hylo_gym.learning.asymmetric_policy import AsymmetricPolicy

__all__ = ["AsymmetricPolicy"]
