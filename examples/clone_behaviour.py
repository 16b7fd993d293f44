"""Record the expert on ArmReach, replay the recording as a dataset, and fit a network to it."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

import hylo_gym

ID = "hylo/ArmReach-v1"


def train(episodes: int = 1000, updates: int = 2000, seed: int = 0) -> float:
    """Return the success rate on held-out episodes."""
    with tempfile.TemporaryDirectory() as folder:
        hylo_gym.record(ID, "expert", episodes, out=Path(folder, "expert.hylo"))
        shown = list(hylo_gym.Replay(Path(folder, "expert.hylo"), outcomes=["success"]))
    seen = torch.from_numpy(np.concatenate([each.observations[:-1] for each in shown]))
    actions = torch.from_numpy(np.concatenate([each.actions for each in shown])).float()
    mean, spread = seen.mean(0), seen.std(0) + 0.01

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    network = nn.Sequential(
        nn.Linear(seen.shape[1], 128), nn.Tanh(), nn.Linear(128, actions.shape[1])
    )
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, updates)
    for rows in torch.randint(len(seen), (updates, 256)):
        optimiser.zero_grad()
        nn.functional.mse_loss(network((seen[rows] - mean) / spread), actions[rows]).backward()
        optimiser.step()
        schedule.step()

    def policy(observations, starts, instructions) -> np.ndarray:
        return network((torch.from_numpy(observations) - mean) / spread).detach().numpy()

    return hylo_gym.evaluate(ID, policy, 1000).success_rate


if __name__ == "__main__":
    print(f"Held-out success: {train():.1%}")
