"""One scripted policy lifts the cube in three simulators. Two of them need their runtimes."""

from collections.abc import Generator

import gymnasium as gym
import numpy as np

from hylo_gym.envs import ActionSemantics, BoxSpace
from hylo_gym.wrappers import AdaptActions

STEP = 0.03  # m
OPEN, CLOSED = 1.0, 0.0
# What the policy speaks. `AdaptActions` translates it for each simulator.
ACTIONS = BoxSpace(
    shape=(4,),
    low=(-1, -1, -1, 0),
    high=(1, 1, 1, 1),
    semantics=ActionSemantics(
        control_mode="eef_delta_pos",
        gripper="continuous_open01",
        dim_labels=("eef_pos/x", "eef_pos/y", "eef_pos/z", "gripper"),
        max_step=(STEP, STEP, STEP, None),
    ),
)
SIMULATORS = {
    "hylo/PickCube-v1": {},
    "hylo/Robosuite-Lift-v0": {},
    "hylo/ManiSkill-PickCube-v0": {"control_mode": "eef_delta_pos"},
}


def pick(observation: dict) -> Generator[np.ndarray, dict]:
    """Yield each action, and be sent the observation that follows it."""
    for height, gripper, steps in (
        (0.08, OPEN, 25),
        (0, OPEN, 25),
        (0, CLOSED, 12),
        (1, CLOSED, 25),
    ):
        for _ in range(steps):
            way = observation["object_pos"] + (0, 0, height) - observation["eef_pos"]
            observation = yield np.append((way / STEP).clip(-1, 1), gripper)


def lift(id_: str, seed: int = 0) -> float:
    """Return how many metres the cube rose."""
    keywords = {"obs_mode": "dict", "terminate_on_success": False, "max_episode_steps": 100}
    with AdaptActions(gym.make(id_, **keywords, **SIMULATORS[id_]), ACTIONS) as env:
        first, _ = env.reset(seed=seed)
        policy, observation = pick(first), None
        while True:
            try:
                observation, *_ = env.step(policy.send(observation))
            except StopIteration:
                return float(observation["object_pos"][2] - first["object_pos"][2])


if __name__ == "__main__":
    for id_ in SIMULATORS:
        print(f"{id_}: the cube rose {lift(id_):.2f} m")
