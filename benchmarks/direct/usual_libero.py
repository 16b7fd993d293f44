"""LIBERO, as evaluation scripts drive it."""

import os
import pickle
import tempfile
import zipfile
from pathlib import Path

import numpy as np

with tempfile.TemporaryDirectory() as os.environ["LIBERO_CONFIG_PATH"]:
    Path(os.environ["LIBERO_CONFIG_PATH"], "config.yaml").touch()
    import libero.libero

    libero.libero._assets_path_cache = os.environ["HYLO_LIBERO_ASSETS"]
    from libero.libero.envs import OffScreenRenderEnv, bddl_utils

ROOT = Path(libero.libero.__file__).parent
env = states = None


def init_states(suite, name):
    with zipfile.ZipFile(ROOT / "init_files" / suite / f"{name}.pruned_init") as archive:
        return pickle.loads(archive.read("archive/data.pkl"))


def problem(suite, name):
    parsed = bddl_utils.robosuite_parse_problem(str(ROOT / "bddl_files" / suite / f"{name}.bddl"))
    objects = [name for names in parsed["objects"].values() for name in names]
    return {"goal": parsed["goal_state"], "objects": objects}


def make(suite, name, side=0):
    """A `side` of 0 means no cameras."""
    global env, states
    if env:
        env.close()
    env = OffScreenRenderEnv(
        bddl_file_name=str(ROOT / "bddl_files" / suite / f"{name}.bddl"),
        use_camera_obs=bool(side),
        ignore_done=True,
        camera_heights=side or 128,
        camera_widths=side or 128,
    )
    states = init_states(suite, name)


def start(seed=None, episode=None, settling_steps=10):
    if seed is not None:
        env.seed(seed)
    observation = env.reset()
    if episode is not None:
        observation = env.set_init_state(states[episode])
    for _ in range(settling_steps):
        observation = env.step([0.0] * 6 + [-1.0])[0]
    return {**observation, "base": env.sim.data.get_body_xpos("robot0_base")}


def play(actions, every=1):
    """Return `[observation, reward, done]` of every so many steps."""
    return [env.step(np.array(action))[:3] for action in actions][every - 1 :: every]
