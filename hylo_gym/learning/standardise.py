"""Standardising observations inside the policy, so that `model.zip` alone is the whole of it."""

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

_MIN_VARIANCE = 1e-4  # or a value that hardly moves at first would swamp the rest once it does
_LIMIT = 10.0  # standard deviations


class Standardise(BaseFeaturesExtractor):
    """Saved models name this class, so it must stay here."""

    mean: torch.Tensor
    variance: torch.Tensor
    updates: torch.Tensor

    def __init__(self, observation_space: gym.spaces.Box) -> None:
        super().__init__(observation_space, gym.spaces.flatdim(observation_space))
        self.register_buffer("mean", torch.zeros(self.features_dim))
        self.register_buffer("variance", torch.ones(self.features_dim))
        self.register_buffer("updates", torch.zeros(()))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        scale = torch.rsqrt(self.variance + _MIN_VARIANCE)
        return ((observations.flatten(1) - self.mean) * scale).clamp(-_LIMIT, _LIMIT)

    def update(self, observations: torch.Tensor) -> None:
        """Take in another sample, as large as each before it."""
        rows = observations.reshape(-1, self.features_dim)
        variance, mean = torch.var_mean(rows, dim=0, correction=0)
        share, shift = 1 / self.updates.add_(1), mean - self.mean
        self.variance.lerp_(variance, share).add_(share * (1 - share) * shift**2)
        self.mean.add_(share * shift)


class UpdateStatistics(BaseCallback):
    """Acts between an update and the next rollout, so that both see what the other saw."""

    model: PPO
    _seen: np.ndarray | None = None

    def _on_rollout_end(self) -> None:
        self._seen = self.model.rollout_buffer.observations

    def _on_rollout_start(self) -> None:
        extractor = self.model.policy.features_extractor
        if isinstance(extractor, Standardise) and self._seen is not None:
            extractor.update(torch.as_tensor(self._seen, device=self.model.device))

    def _on_step(self) -> bool:
        return True
