"""Isaac Lab and mjlab on a CPU, each with its own autoreset."""

import contextlib
import os

import numpy as np
import torch

env, resources = None, contextlib.ExitStack()


def make(env_id, size, seed=0, auto_reset=True):
    global env
    resources.close()
    if env_id.startswith("Isaac"):
        import gymnasium as gym
        from isaaclab.app import launch_simulation
        from isaaclab_tasks.utils import parse_env_cfg

        config = parse_env_cfg(env_id, device="cpu", num_envs=size)
        config.seed, config.scene.ground, config.compute_final_obs = seed, None, True
        resources.enter_context(launch_simulation(config, {"device": "cpu"}))
        env = gym.make(env_id, cfg=config).unwrapped
    else:
        os.environ["MUJOCO_GL"] = "disable"
        from mjlab.envs import ManagerBasedRlEnv
        from mjlab.tasks.registry import load_env_cfg

        config = load_env_cfg(env_id)
        config.seed, config.scene.num_envs, config.auto_reset = seed, size, auto_reset
        env = ManagerBasedRlEnv(config, device="cpu")
    resources.callback(env.close)


def start(seed):
    return env.reset(seed=seed)[0]


def play(actions, every=1):
    """Return `[groups, reward, terminated, final groups]` of every so many steps."""
    steps = []
    for number, action in enumerate(torch.tensor(np.array(actions, np.float32)), 1):
        groups, reward, terminated, truncated, extras = env.step(action)
        if number % every == 0:
            final = extras.get("final_obs", groups)
            steps.append([_copy(groups), reward.clone(), terminated.clone(), _copy(final)])
        ended = terminated | truncated
        if not getattr(env.cfg, "auto_reset", True) and ended.any():
            env.reset(env_ids=ended.nonzero()[:, 0])
    return steps


def _copy(groups):
    return {name: values.clone() for name, values in groups.items()}
