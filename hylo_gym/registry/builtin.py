"""The environments that come with hylo-gym."""

from collections.abc import Mapping
from typing import Any

from hylo_gym.registry.entries import UsualHorizon, register

_ARM_RECIPE = {
    "steps": 3_000_000,
    "slots": 256,
    "rollout_steps": 32,
    "batch_size": 1024,
    "epochs": 4,
    "gae_lambda": 0.9,
    "layers": (128, 128),
    "initial_noise": 0.6,
    "standardise": True,
}
_REACHING = {
    "steps": 400_000,
    "rollout_steps": 16,
    "batch_size": 512,
    "learning_rate": 2e-3,
    "gamma": 0.85,
    "layers": (64, 64),
}
_PUSHING = {
    "episode_steps": 50,  # after a bad push, the rest of an episode teaches little
    "learning_rate": 1.5e-3,
    "gamma": 0.98,
    "gae_lambda": 0.8,
    "layers": (128, 128, 128),
    "initial_noise": 0.5,
}
# Each task's module, horizon and changes to the recipe.
_ARM_TASKS: dict[str, tuple[str, int, Mapping[str, Any]]] = {
    "ArmReach": ("arm_reach", 50, _REACHING),
    "PushCube": ("push_cube", 150, _PUSHING),
    "PickCube": ("pick_cube", 100, {}),
    "StackCube": ("stack_cube", 150, {}),
    "OpenDrawer": ("open_drawer", 100, {"steps": 1_000_000}),
    "PegInsert": ("peg_insert", 150, {}),
}
# Where -v1 has a stricter rule: its class, and further changes to the recipe.
_STRICTER_IN_V1 = {"OpenDrawer": ("OpenDrawerByHandle", {"steps": 3_000_000})}
# Not among PointReach's own tasks: a sixth would change what its released ids play under "all".
_PUSH_FROM_AFAR = {
    "id": "testing/reach_push",
    "version": "2",
    "instruction": "Move to the goal, despite a push.",
    "max_steps": 120,
    "params": {"least_distance": 0.2, "push": {"step": 15, "velocity": [0.6, -0.6]}},
}


def register_builtin_environments() -> None:
    register(
        "mujoco.planar_reach",
        "hylo_envs.tasks.planar.planar_reach:PlanarReach",
        ids={
            "hylo/PlanarReach-v0": ("mujoco/planar_reach_random", UsualHorizon(150)),
            "hylo/PlanarReachFixed-v0": ("mujoco/planar_reach_fixed", UsualHorizon(150)),
        },
        recipe={"steps": 250_000, "rollout_steps": 8, "gamma": 0.9, "learning_rate": 3e-3},
    )
    for title, (module, horizon, changes) in _ARM_TASKS.items():
        path, recipe = f"hylo_envs.tasks.arm.{module}", {**_ARM_RECIPE, **changes}
        register(
            f"mujoco.{module}",
            f"{path}:{title}",
            ids={f"hylo/{title}-v0": (f"mujoco/{module}", UsualHorizon(horizon))},
            recipe=recipe,
        )
        kind, further = _STRICTER_IN_V1.get(title, (title, {}))
        register(
            f"mujoco.{module}_v1",
            f"{path}:{kind}",
            ids={f"hylo/{title}-v1": (0, UsualHorizon(horizon))},
            recipe=recipe | further,
            revision=1,
        )
    for title, module, horizon in (
        ("HandOver", "hand_over", 200),
        ("PickAndPlace", "pick_and_place", 150),
    ):
        register(
            f"mujoco.{module}",
            f"hylo_envs.tasks.arm.{module}:{title}",
            ids={f"hylo/{title}-v0": (0, UsualHorizon(horizon))},
            recipe=_ARM_RECIPE,
            revision=1,
        )
    register(
        "testing.point_reach",
        "hylo_envs.tasks.point.point_reach:PointReach",
        ids={
            "hylo/PointReach-v0": ("testing/reach_random", UsualHorizon(120)),
            "hylo/PointReachFixed-v0": ("testing/reach_fixed", UsualHorizon(120)),
            "hylo/PointReachPush-v0": ("testing/reach_push", UsualHorizon(120)),
            "hylo/PointReachPush-v1": (_PUSH_FROM_AFAR, UsualHorizon(120)),
            "hylo/PointReachRemembered-v0": ("testing/reach_remembered", UsualHorizon(120)),
            "hylo/PointReachLandmark-v0": ("testing/revisit_landmark", UsualHorizon(300)),
        },
        recipe={"steps": 150_000, "rollout_steps": 16, "gamma": 0.9, "learning_rate": 5e-3},
    )
