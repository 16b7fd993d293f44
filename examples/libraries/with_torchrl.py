"""TorchRL's collector and PPO loss on our vector env. TorchRL resets finished slots itself."""

import gymnasium as gym
import numpy as np
import torch
from tensordict.nn import AddStateIndependentNormalScale, TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, IndependentNormal, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import hylo_gym

ID, SLOTS, ROLLOUT, EPOCHS, MINIBATCHES = "hylo/PlanarReach-v0", 256, 8, 5, 4


def train(steps: int = 150 * SLOTS * ROLLOUT, seed: int = 0) -> float:
    """Return the success rate on held-out episodes."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    env = GymWrapper(gym.make_vec(ID, SLOTS, autoreset_mode="Disabled"))
    env.set_seed(seed)
    inputs, outputs = env.observation_spec["observation"].shape[-1], env.action_spec.shape[-1]
    mean = MLP(inputs, outputs, num_cells=[64, 64])
    gaussian = torch.nn.Sequential(mean, AddStateIndependentNormalScale(outputs))
    actor = ProbabilisticActor(
        TensorDictModule(gaussian, ["observation"], ["loc", "scale"]),
        ["loc", "scale"],
        distribution_class=IndependentNormal,
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(inputs, 1, num_cells=[64, 64]), ["observation"])
    advantage = GAE(gamma=0.9, lmbda=0.95, value_network=critic)
    loss = ClipPPOLoss(actor, critic, entropy_bonus=False, normalize_advantage=True)
    optimiser = torch.optim.Adam(loss.parameters(), 2e-3)
    collector = Collector(env, actor, frames_per_batch=SLOTS * ROLLOUT, total_frames=steps)
    for rollout in collector:
        with torch.no_grad():
            samples = advantage(rollout).flatten()
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(samples)).chunk(MINIBATCHES):
                losses = loss(samples[rows])
                optimiser.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"]).backward()
                optimiser.step()
    collector.shutdown()

    def policy(observations, starts, instructions) -> np.ndarray:
        return mean(torch.from_numpy(observations)).detach().numpy()

    return hylo_gym.evaluate(ID, policy, 1000).success_rate


if __name__ == "__main__":
    print(f"Held-out success: {train():.1%}")
