"""The ids of other people's simulators. Each runs in its runtime, unless told otherwise."""

import re
from typing import Any

from hylo_gym.registry.entries import UsualHorizon, register

_ADAPTERS = "hylo_envs.upstream"
# Each suite's class and horizon.
_LIBERO = {
    "spatial": ("Spatial", 220),
    "object": ("Object", 280),
    "goal": ("Goal", 300),
    "10": ("Ten", 520),
    "90": ("Ninety", 400),
}
_ROBOSUITE = dict.fromkeys(("Lift", "Stack", "PickPlaceCan", "NutAssemblySquare", "Door"), 500)
_MANISKILL = {
    **dict.fromkeys(("PickCube", "PickCubeSO100", "PushCube", "PullCube", "PokeCube"), 50),
    **dict.fromkeys(("StackCube", "LiftPegUpright", "PlaceSphere"), 50),
    **dict.fromkeys(("PullCubeTool", "PegInsertionSide", "PushT"), 100),
    "RollBall": 80,
    "PlugCharger": 200,
    "StackPyramid": 250,
    **dict.fromkeys(("CartpoleBalance", "CartpoleSwingUp"), 1000),
}
# RoboCasa's set `atomic_seen`, by horizon. Its other tasks are chosen with `task=`.
_ROBOCASA = {
    450: """
        CloseToasterOvenDoor NavigateKitchen OpenStandMixerHead SlideDishwasherRack
        TurnOnElectricKettle TurnOnMicrowave
    """,
    600: "CoffeeSetupMug PickPlaceCounterToStove PickPlaceToasterToCounter TurnOnSinkFaucet",
    750: "OpenDrawer PickPlaceCounterToCabinet PickPlaceDrawerToCounter TurnOffStove",
    900: "CloseBlenderLid CloseFridge PickPlaceSinkToCounter",
    1050: "OpenCabinet",
}
# Each name's class, id and horizon. Those without an id take any of their simulator's, as `env_id`.
_ONE_ID_EACH = {
    "isaaclab.cartpole": ("manager_based.isaaclab:Cartpole", "IsaacLab-Cartpole", 300),
    "isaaclab.any": ("manager_based.isaaclab:IsaacLab", "", 0),
    "mjlab.cartpole_balance": (
        "manager_based.mjlab:CartpoleBalance",
        "Mjlab-CartpoleBalance",
        1000,
    ),
    "mjlab.lift_cube": ("manager_based.mjlab:LiftCube", "Mjlab-LiftCube", 1000),
    "mjlab.any": ("manager_based.mjlab:Mjlab", "", 0),
    "vlaeval.served": ("vlaeval.served:Served", "VlaEval", 100_000),
}
_MT10 = """
    reach push pick-place door-open drawer-open drawer-close button-press-topdown peg-insert-side
    window-open window-close
"""
_GYMNASIUM_SUITES = {
    "fetch": ("Fetch", "reach push slide pick-and-place", 50),
    "metaworld": ("MetaWorld", _MT10, 500),
}
# Where each slot is a whole scene, of up to 400 MB, that steps in turn with the others.
_HEAVY = {
    "slots": 2,
    "rollout_steps": 512,
    "batch_size": 128,
    "steps": 50_000,
    "held_out_episodes": 20,
}
_LIGHT = {**_HEAVY, "slots": 8, "rollout_steps": 128, "steps": 200_000, "held_out_episodes": 100}
_RECIPES = {
    **dict.fromkeys(("libero", "robosuite", "robocasa"), _HEAVY),
    **dict.fromkeys(("maniskill", "fetch", "metaworld"), _LIGHT),
    "vlaeval": {"slots": 1},
}


def register_upstream_environments() -> None:
    for suite, (kind, horizon) in _LIBERO.items():
        _register(
            f"libero.{suite}",
            f"{_ADAPTERS}.libero.suites:{kind}",
            ids={f"hylo/Libero{suite.title()}-v0": (0, horizon)},
        )
    _register(  # the one preset whose horizon isn't its suite's
        "libero.spatial_lerobot",
        f"{_ADAPTERS}.libero.suites:Spatial",
        ids={"hylo/LiberoSpatialLeRobot-v0": (0, 280)},
        preset="lerobot",
    )
    _register_one_task_each("robosuite", "Robosuite", _ROBOSUITE)
    _register_one_task_each("maniskill", "ManiSkill", _MANISKILL)
    _register(
        "robocasa.kitchen",
        f"{_ADAPTERS}.robocasa:Kitchen",
        ids={
            f"hylo/RoboCasa-{task}-v0": (f"robocasa/{task}", horizon)
            for horizon, tasks in _ROBOCASA.items()
            for task in tasks.split()
        },
    )
    for name, (kind, id_, horizon) in _ONE_ID_EACH.items():
        ids = {f"hylo/{id_}-v0": (0, horizon)} if id_ else {}
        _register(name, f"{_ADAPTERS}.{kind}", ids=ids)
    for suite, (title, tasks, horizon) in _GYMNASIUM_SUITES.items():
        for task in tasks.split():
            kind = task.title().replace("-", "")
            _register(
                f"{suite}.{task.replace('-', '_')}",
                f"{_ADAPTERS}.gymnasium.presets:{title}",
                ids={f"hylo/{title}-{kind}-v0": (0, horizon)},
                env_name=task,
            )


def _register_one_task_each(simulator: str, title: str, horizons: dict[str, int]) -> None:
    for kind, horizon in horizons.items():
        task = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind).lower()
        _register(
            f"{simulator}.{task}",
            f"{_ADAPTERS}.{simulator}.tasks:{kind}",
            ids={f"hylo/{title}-{kind}-v0": (f"{simulator}/{task}", horizon)},
        )


def _register(name: str, factory: str, ids: dict[str, tuple[Any, int]], **keywords: Any) -> None:
    runtime = name.partition(".")[0]
    usual = {id_: (task, UsualHorizon(horizon)) for id_, (task, horizon) in ids.items()}
    register(
        name, factory, ids=usual, recipe=_RECIPES.get(runtime), default_runtime=runtime, **keywords
    )
