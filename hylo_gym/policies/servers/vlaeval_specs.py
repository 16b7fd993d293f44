"""What a vla-eval server's hello declares, translated for an env or refused."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core import BoxSpace, ConfigError
from hylo_core.protocol.action_formats import GRIPPERS, ROTATION_LABELS
from hylo_envs.upstream.vlaeval.formats import action_space
from hylo_wrappers.description import Description, gym_key

_WAY_OUT = "If the model was trained on this env's own numbers, add #raw to the server's address."
_ON_THE_WRIST = re.compile(r"wrist|hand|^image2$")
# For each of its state formats, our keys that make it up. LIBERO's presets give `state`.
_STATE_KEYS = {
    "eef_pos3_axisangle3_gripper2": {"state": (8,)},
    "eef_pos3_quat4_gripper1": {"eef_pos": (3,), "eef_quat": (4,), "gripper": (1,)},
}


def _formats(hello: Mapping[str, Any], spec: str) -> dict[str, str]:
    return {key: part["format"] for key, part in hello.get(spec, {}).items()}


def declared_action(hello: Mapping[str, Any], own: BoxSpace) -> BoxSpace | None:
    """Return the space of the server's actions, or None if it takes the env's `own`.

    Its formats have no scale and no frame, so those are the env's, as in vla-eval itself.
    """
    formats = _formats(hello, "action_spec")
    if set(formats.values()) <= {"raw"}:
        return None
    said = f"The model server's actions are {formats}"
    if (ours := own.semantics) is None:
        raise ConfigError(f"{said}, and the env doesn't say what its own mean. {_WAY_OUT}")
    if formats.get("gripper") == "raw":
        formats["gripper"] = "binary_close_positive"  # a column, whose meaning is set below
        gripper = ours.gripper
    elif (gripper := formats.get("gripper")) and gripper not in GRIPPERS:
        raise ConfigError(f"{said}, and {gripper} doesn't say which end closes. {_WAY_OUT}")
    space = own if formats.keys() == {"gripper"} else action_space(formats)
    theirs = space.semantics
    assert theirs
    if "rotation" in formats and theirs.rotation_repr not in ROTATION_LABELS:
        raise ConfigError(f"{said}, and {formats['rotation']} names no order of turns. {_WAY_OUT}")
    if (theirs.control_mode == "eef_abs_pose") != (ours.control_mode == "eef_abs_pose"):
        raise ConfigError(
            f"{said}, and the env's are {ours.control_mode}. The server gives no frame or scale "
            f"to convert by. Make the env with control_mode={theirs.control_mode!r}, or declare "
            "the model's space with AdaptActions among the wrappers."
        )
    steps = dict(zip(ours.dim_labels, ours.max_step or (), strict=False))
    if theirs.rotation_repr != ours.rotation_repr:  # the scale of one form says nothing of another
        steps = {label: step for label, step in steps.items() if not label.startswith("eef_rot")}
    labels, low, high = theirs.dim_labels, list(space.low), list(space.high)
    if "gripper" in labels and gripper in GRIPPERS:
        column = labels.index("gripper")
        low[column], high[column] = sorted(GRIPPERS[gripper][:2])
    changes = {"frame": ours.frame, "gripper": gripper, "max_step": tuple(map(steps.get, labels))}
    semantics = theirs.model_copy(update=changes)
    return BoxSpace(shape=space.shape, low=tuple(low), high=tuple(high), semantics=semantics)


class Inputs:
    """Makes one slot's `images` and `state`. A model fills in zeros for whatever it isn't sent."""

    def __init__(self, hello: Mapping[str, Any], env: Description, is_raw: bool) -> None:
        formats, asked = _formats(hello, "observation_spec"), hello.get("observation_params", {})
        wanted = [key for key, form in formats.items() if form == "rgb_hwc_uint8"]
        if asked.get("send_wrist_image") and not any(map(_ON_THE_WRIST.search, wanted)):
            wanted.append("wrist")
        has_images = isinstance(env.observation_space, Mapping)
        cameras = [gym_key(key) for key in env.spec.observation.cameras if has_images]
        self._env, self._cameras = env, _match_cameras(wanted, cameras)
        self._state_keys = [] if is_raw else _state_keys(formats.get("state", "raw"), env)

    def __call__(self, seen: dict[str, np.ndarray]) -> dict[str, Any]:
        if self._state_keys:
            whole = seen if isinstance(self._env.observation_space, Mapping) else seen["state"]
            vectors = [self._env.read(whole, key) for key in self._state_keys]
        else:
            vectors = [v.ravel() for key, v in seen.items() if key not in self._cameras.values()]
        state = np.concatenate(vectors or [np.empty(0)])
        images = {theirs: seen[ours] for theirs, ours in self._cameras.items()}
        # Its models differ on which of the two names they read.
        return {"images": images, "state": state, "states": state}


def _match_cameras(wanted: list[str], cameras: list[str]) -> dict[str, str]:
    """Return our key for each of the server's. Most of its models take them in order."""
    left = sorted((key for key in cameras if key not in wanted), key=_is_on_the_wrist)
    matched = {}
    for name in wanted:
        alike = [key for key in left if _is_on_the_wrist(key) == _is_on_the_wrist(name)]
        if name in cameras:
            matched[name] = name
        elif alike:
            left.remove(alike[0])
            matched[alike[0] if name == "image" else name] = alike[0]  # "image" is any view
        else:
            raise ConfigError(
                f"The model server needs the images {wanted}, and the env's cameras {cameras} have "
                f"none for {name!r}. Add one with `cameras`, or choose a preset that has it."
            )
    return matched | {key: key for key in left}


def _is_on_the_wrist(camera: str) -> bool:
    return bool(_ON_THE_WRIST.search(camera))


def _state_keys(form: str, env: Description) -> list[str]:
    """Return the keys to join, or none for all."""
    state = env.spec.observation.state
    if form == "raw":
        return []
    if form == "joint_positions" and "joint_pos" in state:
        return ["joint_pos"]
    if (keys := _STATE_KEYS.get(form)) and keys.items() <= state.items():
        return list(keys)
    raise ConfigError(
        f"The model server needs a state in the format {form}, which can't be made from the "
        f"env's keys {list(state)}. {_WAY_OUT}"
    )
