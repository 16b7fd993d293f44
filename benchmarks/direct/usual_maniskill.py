"""ManiSkill on the CPU, as its documentation drives it."""

import gymnasium as gym
import mani_skill.envs  # noqa: F401 - registers the tasks
import numpy as np
import torch

torch.set_num_threads(1)  # its best on a CPU

env = None


def make(env_id, **keywords):
    global env
    if env:
        env.close()
    env = gym.make(env_id, num_envs=1, sim_backend="physx_cpu", render_backend="cpu", **keywords)
    space = env.action_space
    return {
        "low": space.low,
        "high": space.high,
        "horizon": env.get_wrapper_attr("_max_episode_steps"),
    }


def start(seed):
    return {**env.reset(seed=seed)[0], "base": env.unwrapped.agent.robot.pose.raw_pose}


def play(actions, every=1):
    """Return `[observation, reward, terminated, truncated, info]` of every so many steps."""
    return [env.step(action) for action in np.array(actions, np.float32)][every - 1 :: every]


def episodes(actions, seeds):
    actions = np.array(actions, np.float32)
    for seed in seeds:
        env.reset(seed=seed)
        for action in actions:
            env.step(action)
