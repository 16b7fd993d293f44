"""What goes into each simulator's runtime. `NAME.txt`, beside this file, pins every version."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Assets:
    """A folder of a git repository, which the adapter finds through `variable`."""

    variable: str
    repository: str
    commit: str
    folder: str
    landmark: str  # a subfolder, by which a user's own copy is recognised


@dataclass(frozen=True)
class RuntimeRecipe:
    python: str
    packages: tuple[str, ...]
    without_dependencies: tuple[str, ...] = ()  # these would bring a whole training stack
    assets: Assets | None = None


RECIPES = {
    "libero": RuntimeRecipe(
        "3.8",
        (
            *("robosuite", "mujoco", "bddl", "cloudpickle", "easydict", "future", "gymnasium"),
            *("matplotlib", "pyyaml", "termcolor", "simplejpeg", "eval-type-backport"),
        ),
        ("hf-libero",),
        Assets(
            "HYLO_LIBERO_ASSETS",
            "https://github.com/Lifelong-Robot-Learning/LIBERO.git",
            "8f1084e3132a39270c3a13ebe37270a43ece2a01",
            "libero/libero/assets",
            "scenes",
        ),
    ),
    "robosuite": RuntimeRecipe("3.11", ("robosuite", "mujoco")),
    "maniskill": RuntimeRecipe("3.11", ("mani-skill", "torch")),
    "mjlab": RuntimeRecipe(
        "3.11",
        (
            *("torch", "mujoco", "mujoco-warp", "warp-lang", "gitpython", "imageio-ffmpeg"),
            *("mediapy", "mjviser", "onnx", "prettytable", "scipy", "tensorboard", "tensordict"),
            *("tqdm", "trimesh", "tyro", "viser", "wandb"),
        ),
        ("mjlab", "rsl-rl-lib"),
    ),
    "vlaeval": RuntimeRecipe("3.11", ("vla-eval",)),
    "fetch": RuntimeRecipe("3.11", ("gymnasium-robotics",)),
    "metaworld": RuntimeRecipe("3.11", ("metaworld",)),
}
# Simulators that bring their own way of installing.
BY_HAND = {
    "robocasa": "https://github.com/robocasa/robocasa#installation",
    "isaaclab": "https://isaac-sim.github.io/IsaacLab",
}


def pins_of(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.txt")
