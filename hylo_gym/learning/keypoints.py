"""Features for a policy that sees images: where things are in them, beside its other values."""

from typing import Any

import gymnasium as gym
import torch
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from hylo_gym.learning.standardise import Standardise

_POINTS = 24  # for each image


class Keypoints(BaseFeaturesExtractor):
    """A spatial softmax (Levine et al., 2016). Saved models name this class, so it stays here."""

    def __init__(self, observation_space: gym.spaces.Dict) -> None:
        images = [key for key, each in observation_space.items() if is_image_space(each)]
        self._others = [key for key in observation_space if key not in images]
        size = sum(gym.spaces.flatdim(observation_space[key]) for key in self._others)
        super().__init__(observation_space, size + 2 * _POINTS * len(images))
        self.standardise = Standardise(gym.spaces.Box(0, 1, (max(size, 1),)))
        shapes: Any = {key: observation_space[key].shape for key in images}
        self.maps = nn.ModuleDict({key: _heat_maps(shape[0]) for key, shape in shapes.items()})

    def values(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        return torch.cat([observations[key].flatten(1).float() for key in self._others], dim=1)

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        features = [self.standardise(self.values(observations))] if self._others else []
        for key, network in self.maps.items():
            image = (4 * observations[key] - 2).contiguous(memory_format=torch.channels_last)
            heat = network(image).contiguous()
            weights = heat.flatten(2).softmax(dim=2).view_as(heat)
            for axis in (2, 3):
                along = weights.sum(axis)
                features.append(along @ torch.linspace(-4, 4, along.shape[2], device=heat.device))
        return torch.cat(features, dim=1)


def _heat_maps(channels: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels, 16, 4, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, _POINTS, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv2d(_POINTS, _POINTS, 1),
    )
