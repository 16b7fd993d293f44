"""skrl's PPO and trainer on our vector env."""

import gymnasium as gym
import numpy as np
import torch
from skrl.agents.torch.ppo import PPO
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.trainers.torch import SequentialTrainer
from skrl.utils import set_seed
from skrl.utils.model_instantiators.torch import deterministic_model, gaussian_model

import hylo_gym

ID, SLOTS, ROLLOUT = "hylo/PlanarReach-v0", 256, 8
NETWORK = [{"name": "net", "input": "OBSERVATIONS", "layers": [64, 64], "activations": "tanh"}]


class BootstrappingPPO(PPO):
    """skrl values a timeout by the next observation, which after an autoreset is a new start."""

    def record_transition(self, *, next_observations: torch.Tensor, infos: dict, **rest) -> None:
        arrived = next_observations.clone()
        for slot in np.flatnonzero(infos.get("_final_obs", ())):
            arrived[slot] = torch.from_numpy(infos["final_obs"][slot])
        super().record_transition(next_observations=arrived, infos=infos, **rest)


def train(steps: int = 300_000, seed: int = 0) -> float:
    """Return the success rate on held-out episodes."""
    torch.set_num_threads(1)
    set_seed(seed)
    env = wrap_env(gym.make_vec(ID, SLOTS, autoreset_mode="SameStep"), "gymnasium")
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space}
    actor = gaussian_model(network=NETWORK, output="ACTIONS", **spaces)
    agent = BootstrappingPPO(
        models={
            "policy": actor,
            "value": deterministic_model(network=NETWORK, output="ONE", **spaces),
        },
        memory=RandomMemory(memory_size=ROLLOUT, num_envs=SLOTS),
        cfg={
            "rollouts": ROLLOUT,
            "learning_epochs": 5,
            "mini_batches": 4,
            "discount_factor": 0.9,
            "learning_rate": 2e-3,
            "time_limit_bootstrap": True,
            "experiment": {"write_interval": 0, "checkpoint_interval": 0},
        },
        **spaces,
    )
    SequentialTrainer(
        env=env, agents=agent, cfg={"timesteps": steps // SLOTS, "headless": True}
    ).train()

    def policy(observations, starts, instructions) -> np.ndarray:
        _, outputs = actor.act({"observations": torch.from_numpy(observations).to(actor.device)})
        return outputs["mean_actions"].detach().cpu().numpy()

    return hylo_gym.evaluate(ID, policy, 1000).success_rate


if __name__ == "__main__":
    print(f"Held-out success: {train():.1%}")
