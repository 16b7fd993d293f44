"""The environments that come with hylo-gym."""

from hylo_gym.registry import register

# Each task's class, module and horizon.
_ARM_TASKS = {
    "ArmReach": ("arm_reach", 50),
    "PushCube": ("push_cube", 150),
    "PickCube": ("pick_cube", 100),
    "StackCube": ("stack_cube", 150),
    "OpenDrawer": ("open_drawer", 100),
    "PegInsert": ("peg_insert", 150),
}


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
    for task, (module, horizon) in _ARM_TASKS.items():
        register(
            f"mujoco.{module}",
            f"hylo_envs.mujoco.arm.{module}:{task}",
            ids={f"hylo/{task}-v0": (f"mujoco/{module}", horizon)},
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
