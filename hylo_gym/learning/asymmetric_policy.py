"""An actor-critic policy in which only the critic sees privileged state."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import MlpExtractor

from hylo_core import ConfigError


class AsymmetricPolicy(MultiInputActorCriticPolicy):
    """For `PPO(AsymmetricPolicy, PrivilegedObservation(env))`.

    The actor is built on a space that lacks `privileged`, so no weight connects the two, and
    `predict` runs on the observations of the unwrapped env. Saved models name this class by its
    module, so it must stay importable from here.
    """

    def __init__(self, observation_space: spaces.Space[Any], *args: Any, **kwargs: Any) -> None:
        if "privileged" not in getattr(observation_space, "spaces", ()):
            raise ConfigError(
                "AsymmetricPolicy needs a 'privileged' observation key. Wrap the env in "
                "hylo_gym.wrappers.PrivilegedObservation."
            )
        assert isinstance(observation_space, spaces.Dict)
        super().__init__(observation_space, *args, **{**kwargs, "share_features_extractor": False})

    def _build_mlp_extractor(self) -> None:
        super()._build_mlp_extractor()
        assert isinstance(self.observation_space, spaces.Dict)
        public = [item for item in self.observation_space.items() if item[0] != "privileged"]
        seen = self.features_extractor_class(spaces.Dict(public), **self.features_extractor_kwargs)
        self.features_extractor = self.pi_features_extractor = seen
        actor = MlpExtractor(seen.features_dim, self.net_arch, self.activation_fn, self.device)
        self.mlp_extractor.policy_net = actor.policy_net
        self.mlp_extractor.latent_dim_pi = actor.latent_dim_pi

    def obs_to_tensor(self, observation: Any) -> tuple[Any, bool]:
        is_flat = not isinstance(observation, dict)
        return super().obs_to_tensor({"observation": observation} if is_flat else observation)
