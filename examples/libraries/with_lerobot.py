"""LeRobot's own evaluation loop on our vector env, with the expert and with an idle policy."""

from collections.abc import Callable

import gymnasium as gym
import numpy as np
import torch
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.pretrained import PreTrainedPolicy
from lerobot.processor import PolicyProcessorPipeline
from lerobot.processor.converters import policy_action_to_transition, transition_to_policy_action
from lerobot.scripts.lerobot_eval import eval_policy

import hylo_gym
from hylo_gym.wrappers import LeRobotObservation

ID = "hylo/PlanarReach-v0"


class Scripted(PreTrainedPolicy):
    """Stands where a checkpoint would. The loop takes nothing but a PreTrainedPolicy."""

    config_class, name = ACTConfig, "scripted"
    forward = get_optim_params = predict_action_chunk = None

    def __init__(self, act: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__(ACTConfig(device="cpu"))
        self.act = act

    def reset(self) -> None:
        """It remembers nothing."""

    def select_action(self, batch: dict) -> torch.Tensor:
        state = torch.hstack([batch["observation.state"], batch["observation.environment_state"]])
        return torch.from_numpy(self.act(state.numpy()))


def success_of(act: Callable[[np.ndarray], np.ndarray]) -> float:
    envs = LeRobotObservation(gym.make_vec(ID, 50))
    unchanged = PolicyProcessorPipeline(steps=[])
    actions_unchanged = PolicyProcessorPipeline(
        steps=[], to_transition=policy_action_to_transition, to_output=transition_to_policy_action
    )
    result = eval_policy(
        envs, Scripted(act), unchanged, unchanged, unchanged, actions_unchanged, 200, start_seed=0
    )
    envs.close()
    return result["aggregated"]["pc_success"] / 100


if __name__ == "__main__":
    print(f"Expert: {success_of(hylo_gym.expert(ID)):.1%}")
    print(f"Idle: {success_of(lambda state: np.zeros((len(state), 2))):.1%}")
