"""The same work on both sides: Gymnasium's tasks on our engine, and ours written its way."""

import gymnasium as gym

import hylo_gym

# Each of Gymnasium's ids, and that of its copy.
COPIES = {f"{name}-v5": f"same_work/{name}-v5" for name in ("Reacher", "Pusher", "Ant")}
# Each of our ids, and that of the same task as a MujocoEnv.
USUAL = {f"hylo/{name}-v0": f"usual/{name}-v0" for name in ("PlanarReach", "PickCube")}


def register() -> None:
    for original, copy in COPIES.items():
        name = gym.spec(original).name
        hylo_gym.register(f"same_work.{name}", f"{__name__}.gymnasiums:{name}", ids=[copy])
    for ours, usual in USUAL.items():
        spec = gym.spec(ours)
        gym.register(
            usual, f"{__name__}.usual_way:{spec.name}", max_episode_steps=spec.max_episode_steps
        )
