"""One task's scene, compiled once, and reset to the bytes of LIBERO's own rebuilding reset."""

from __future__ import annotations

import functools
import importlib
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core import MissingDependencyError
from hylo_envs.upstream.libero import files
from hylo_envs.upstream.robosuite.importing import import_robosuite

ASSETS_VARIABLE = "HYLO_LIBERO_ASSETS"
_ATTEMPTS = 100  # at placing the objects


@functools.lru_cache(maxsize=None)
def _import_envs() -> Any:
    assets = Path(os.environ.get(ASSETS_VARIABLE) or files.package() / "assets")
    if not (assets / "scenes").is_dir():  # or LIBERO would start a download
        raise MissingDependencyError(
            f"LIBERO's meshes aren't in {assets}. Run `hylo-gym runtime install libero`, or give "
            "`runtime add` their folder with --assets."
        )
    import_robosuite()
    # Without a config file it would prompt. We use none of the paths in one.
    with tempfile.TemporaryDirectory() as os.environ["LIBERO_CONFIG_PATH"]:
        Path(os.environ["LIBERO_CONFIG_PATH"], "config.yaml").touch()
        vars(importlib.import_module("libero.libero"))["_assets_path_cache"] = str(assets)
        return importlib.import_module("libero.libero.envs.env_wrapper")


def _as_compiled(env: Any) -> dict[str, np.ndarray]:
    """Return the model's fields that a reset changes. The constructor has moved the fixtures."""
    model = env.sim.model
    fields = {name: getattr(model, name).copy() for name in ("body_pos", "body_quat", "site_rgba")}
    for fixture in env.fixtures_dict.values():
        body, element = model.body_name2id(fixture.root_body), fixture.get_obj()
        fields["body_pos"][body] = element.get("pos", "0 0 0").split()
        fields["body_quat"][body] = element.get("quat", "1 0 0 0").split()
    return fields


class Scene:
    """Like LIBERO, it draws from NumPy's global generator."""

    def __init__(self, suite: str, name: str) -> None:
        self.name, self.init_states = name, files.init_states(suite, name)
        self.wrapper = _import_envs().ControlEnv(
            str(files.bddl_file(suite, name)),
            use_camera_obs=False,
            has_offscreen_renderer=False,
            ignore_done=True,
            hard_reset=False,
        )
        self.env = env = self.wrapper.env
        self._joint_samplers = list(env.object_property_initializers)
        self._compiled = _as_compiled(env)
        self.resets = 0

    def reset(self) -> None:
        """Place everything anew. `resets` counts the rebuilds that LIBERO would have made."""
        errors = importlib.import_module("robosuite.utils.errors")
        for _ in range(_ATTEMPTS):
            self.resets += 1
            try:
                return self._place()
            except errors.RandomizationError as error:
                failure = error
        raise failure

    def _place(self) -> None:
        env, sim, gripper = self.env, self.env.sim, self.env.robots[0].gripper
        for field, values in self._compiled.items():
            getattr(sim.model, field)[...] = values
        gripper.current_action = np.zeros(gripper.dof)
        # Each rebuild adds the samplers again, and every copy draws a number.
        env.object_property_initializers = self._joint_samplers * (1 + self.resets)
        sim.reset()
        sim.forward()  # as after compiling. Each call moves the solver's warm start
        sim.forward()  # as on opening the cameras
        env._reset_internal()
        sim.forward()
        env.visualize(dict.fromkeys(env._visualizations, False))
        env._get_observations(force_update=True)
