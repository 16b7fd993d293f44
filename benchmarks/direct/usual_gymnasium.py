"""Fetch and Meta-World, as their documentation drives them."""

import gymnasium as gym
import numpy as np

env = goals = None


def make(env_id):
    global env, goals
    if env_id.startswith("Fetch"):
        env = gym.make(f"gymnasium_robotics:{env_id}")
    else:
        import metaworld

        benchmark = metaworld.MT1(env_id, seed=0)
        env, goals = benchmark.train_classes[env_id](), benchmark.train_tasks


def start(seed):
    if goals:
        env.set_task(goals[seed % 50])
    return env.reset(seed=seed)[0]


def play(actions):
    return [env.step(action) for action in np.array(actions, np.float32)]


def episodes(actions, seeds):
    for seed in seeds:
        start(seed)
        play(actions)
