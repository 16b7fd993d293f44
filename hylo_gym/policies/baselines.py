"""The policies `random` and `idle`."""

from typing import Any

import numpy as np

from hylo_core import ConfigError, Episodes
from hylo_core.batch.seeds import derive, stream, unit_interval
from hylo_core.protocol.action_formats import POSITION_LABELS, ROTATION_LABELS
from hylo_gym.interfaces.policy import Policy
from hylo_wrappers.description import Description


def random_policy(description: Description, batch: Episodes) -> Policy:
    """Its actions are a hash of the episode and the step, so no slot's depend on its neighbours."""
    space = description.action_space
    low, high = (np.ravel(getattr(space, end)).astype(float) for end in ("low", "high"))

    def act(*_: Any) -> np.ndarray:
        keys = derive(
            derive(batch.tasks.seeds, stream("random policy")), batch.steps.astype(np.uint64)
        )
        shares = unit_interval(derive(keys[:, None], np.arange(len(low), dtype=np.uint64)))
        return (low + shares * (high - low)).reshape(-1, *space.shape or ())

    return act


def idle_policy(description: Description) -> Policy:
    """Zeros or, in an absolute mode, the measured pose."""
    action, labels = description.spec.action, description.action_labels
    mode = action.semantics.control_mode if action.semantics else None
    form = (action.semantics and action.semantics.rotation_repr) or ""
    if mode == "eef_abs_pose" and form not in ROTATION_LABELS:
        raise ConfigError("idle can't hold this env's form of a pose. Use a delta control mode.")

    def act(observations: Any, starts: np.ndarray, _: Any) -> np.ndarray:
        actions = np.zeros((len(starts), *action.shape))
        if mode == "joint_pos":
            angles = description.read(observations, "joint_pos")
            actions[:, : angles.shape[1]] = angles
        elif mode == "eef_abs_pose":
            from hylo_core.formats import rotations

            now = rotations.decode(description.read(observations, "eef_quat"), "quat_xyzw")
            columns = [labels.index(label) for label in POSITION_LABELS + ROTATION_LABELS[form]]
            pose = description.read(observations, "eef_pos"), rotations.encode(now, form)
            actions[:, columns] = np.hstack(pose)
        chunk = description.chunk_size
        return np.repeat(actions[:, None], chunk, axis=1) if chunk else actions

    return act
