"""The environments that come with hylo-gym."""

from hylo_gym.registry import register


def register_builtin_environments() -> None:
    register(
        "mujoco.planar_reach",
        "hylo_envs.mujoco.planar_reach:PlanarReach",
        ids={
            "hylo/PlanarReach-v0": ("mujoco/planar_reach_random", 150),
            "hylo/PlanarReachFixed-v0": ("mujoco/planar_reach_fixed", 150),
        },
        recipe={"steps": 250_000, "rollout_steps": 8, "gamma": 0.9, "learning_rate": 3e-3},
    )
