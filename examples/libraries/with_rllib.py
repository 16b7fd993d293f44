"""RLlib's PPO on our vector env. The prefix `hylo_gym:` makes the id resolve in a new worker."""

import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig

import hylo_gym

ID = "hylo_gym:hylo/PlanarReach-v0"


def train(steps: int = 160_000, seed: int = 0) -> float:
    """Return the success rate on held-out episodes."""
    torch.set_num_threads(1)
    config = (
        PPOConfig()
        .environment(ID)
        .env_runners(
            num_env_runners=1,
            num_envs_per_env_runner=64,
            gym_env_vectorize_mode="vector_entry_point",
        )
        .rl_module(
            model_config={"fcnet_hiddens": [64, 64], "free_log_std": True, "vf_share_layers": False}
        )
        .training(
            train_batch_size_per_learner=2048,
            minibatch_size=512,
            num_epochs=5,
            lr=3e-3,
            gamma=0.9,
            lambda_=0.95,
            clip_param=0.2,
            grad_clip=0.5,
            use_kl_loss=False,
        )
        .debugging(seed=seed)
    )
    algorithm = config.build_algo()
    for _ in range(steps // 2048):
        algorithm.train()
    module = algorithm.get_module()

    def policy(observations, starts, instructions) -> np.ndarray:
        outputs = module.forward_inference({"obs": torch.from_numpy(observations)})
        return outputs["action_dist_inputs"].chunk(2, dim=-1)[0].detach().numpy()  # the means

    success = hylo_gym.evaluate(ID, policy, 1000).success_rate
    algorithm.stop()
    return success


if __name__ == "__main__":
    print(f"Held-out success: {train():.1%}")
