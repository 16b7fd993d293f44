"""The ids of other people's simulators. Each runs in its runtime, unless told otherwise."""

import re

from hylo_gym.registry import register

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


def register_upstream_environments() -> None:
    for suite, (kind, horizon) in _LIBERO.items():
        register(
            f"libero.{suite}",
            f"{_ADAPTERS}.libero.suites:{kind}",
            ids={f"hylo/Libero{suite.title()}-v0": (0, horizon)},
            default_runtime="libero",
        )
    register(  # the one preset whose horizon isn't its suite's
        "libero.spatial_lerobot",
        f"{_ADAPTERS}.libero.suites:Spatial",
        ids={"hylo/LiberoSpatialLeRobot-v0": (0, 280)},
        default_runtime="libero",
        preset="lerobot",
    )
    _register_one_task_each("robosuite", "Robosuite", _ROBOSUITE)
    _register_one_task_each("maniskill", "ManiSkill", _MANISKILL)
    register(
        "robocasa.kitchen",
        f"{_ADAPTERS}.robocasa:Kitchen",
        ids={
            f"hylo/RoboCasa-{task}-v0": (f"robocasa/{task}", horizon)
            for horizon, tasks in _ROBOCASA.items()
            for task in tasks.split()
        },
        default_runtime="robocasa",
    )


def _register_one_task_each(simulator: str, title: str, horizons: dict[str, int]) -> None:
    for kind, horizon in horizons.items():
        task = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", kind).lower()
        register(
            f"{simulator}.{task}",
            f"{_ADAPTERS}.{simulator}.tasks:{kind}",
            ids={f"hylo/{title}-{kind}-v0": (f"{simulator}/{task}", horizon)},
            default_runtime=simulator,
        )
