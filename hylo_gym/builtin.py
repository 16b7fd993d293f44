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
    register(
        "testing.point_reach",
        "hylo_envs.testing.point_reach:PointReach",
        ids={
            "hylo/PointReach-v0": ("testing/reach_random", 120),
            "hylo/PointReachFixed-v0": ("testing/reach_fixed", 120),
            "hylo/PointReachPush-v0": ("testing/reach_push", 120),
            "hylo/PointReachRemembered-v0": ("testing/reach_remembered", 120),
            "hylo/PointReachLandmark-v0": ("testing/revisit_landmark", 300),
        },
        recipe={"steps": 150_000, "rollout_steps": 16, "gamma": 0.9, "learning_rate": 5e-3},
    )
