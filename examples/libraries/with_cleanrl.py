"""PPO in one file, in CleanRL's style, that bootstraps timeouts from the final observation.

Same-step autoreset matters: under next-step, a loop like this would learn from filler transitions.
"""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import hylo_gym

ID, SLOTS, ROLLOUT, EPOCHS, MINIBATCHES = "hylo/PlanarReach-v0", 256, 8, 5, 4
GAMMA, LAMBDA, CLIP, LEARNING_RATE = 0.9, 0.95, 0.2, 3e-3


def network(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs)
    )


class Agent(nn.Module):
    def __init__(self, observations: int, actions: int) -> None:
        super().__init__()
        self.actor, self.critic = network(observations, actions), network(observations, 1)
        self.log_std = nn.Parameter(torch.zeros(actions))

    def distribution(self, seen: torch.Tensor) -> torch.distributions.Normal:
        return torch.distributions.Normal(self.actor(seen), self.log_std.exp())

    def value(self, seen: torch.Tensor) -> torch.Tensor:
        return self.critic(seen)[..., 0]


@torch.no_grad()
def collect(agent: Agent, envs: gym.vector.VectorEnv, seen: torch.Tensor) -> tuple:
    """Return the latest observations, and a rollout's columns."""
    steps = []
    for _ in range(ROLLOUT):
        distribution = agent.distribution(seen)
        actions = distribution.sample()
        observations, rewards, terminated, truncated, info = envs.step(actions.numpy())
        arrived, ended = observations.copy(), terminated | truncated
        if ended.any():  # those slots already show their next episode
            arrived[ended] = np.stack(info["final_obs"][ended])
        # A timeout is no end of the world: only termination drops the next state's value.
        future = agent.value(torch.from_numpy(arrived)) * torch.from_numpy(~terminated)
        value = agent.value(seen)
        error = torch.from_numpy(rewards).float() + GAMMA * future - value
        log_prob = distribution.log_prob(actions).sum(-1)
        steps.append((seen, actions, log_prob, value, error, torch.from_numpy(~ended)))
        seen = torch.from_numpy(observations)
    observed, actions, log_probs, values, advantages, goes_on = map(
        torch.stack, zip(*steps, strict=True)
    )
    for step in reversed(range(ROLLOUT - 1)):
        advantages[step] += GAMMA * LAMBDA * goes_on[step] * advantages[step + 1]
    columns = observed, actions, log_probs, advantages, advantages + values
    return seen, [column.flatten(0, 1) for column in columns]


def update(agent: Agent, optimiser: torch.optim.Optimizer, columns: list) -> None:
    for _ in range(EPOCHS):
        for rows in torch.randperm(SLOTS * ROLLOUT).chunk(MINIBATCHES):
            seen, actions, log_probs, advantages, returns = (column[rows] for column in columns)
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
            ratio = (agent.distribution(seen).log_prob(actions).sum(-1) - log_probs).exp()
            gain = torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
            loss = 0.5 * (agent.value(seen) - returns).square().mean() - gain.mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimiser.step()


def train(steps: int = 300_000, seed: int = 0) -> float:
    """Return the success rate on held-out episodes."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    envs = gym.make_vec(ID, SLOTS, autoreset_mode="SameStep")
    agent = Agent(*envs.single_observation_space.shape, *envs.single_action_space.shape)
    optimiser, updates = torch.optim.Adam(agent.parameters()), steps // (SLOTS * ROLLOUT)
    seen = torch.from_numpy(envs.reset(seed=seed)[0])
    for done in range(updates):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / updates)
        seen, columns = collect(agent, envs, seen)
        update(agent, optimiser, columns)
    envs.close()

    def policy(observations, starts, instructions) -> np.ndarray:
        return agent.actor(torch.from_numpy(observations)).detach().numpy()

    return hylo_gym.evaluate(ID, policy, 1000).success_rate


if __name__ == "__main__":
    print(f"Held-out success: {train():.1%}")
