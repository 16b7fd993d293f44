"""Converting actions from one `BoxSpace` to another, by label and through physical units."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from hylo_core import BoxSpace, ConfigError
from hylo_core.formats import rotations
from hylo_core.protocol.action_formats import GRIPPERS, POSITION_LABELS, ROTATION_LABELS

_ABSOLUTE = ("joint_pos", "eef_abs_pose")
_FAMILIES = {
    **dict.fromkeys(("joint_pos", "joint_delta"), "joints"),
    **dict.fromkeys(("eef_delta_pos", "eef_delta_pose", "eef_abs_pose"), "eef"),
}


class _Side:
    """A BoxSpace with semantics, taken apart."""

    def __init__(self, space: BoxSpace, owner: str) -> None:
        if space.semantics is None or not space.semantics.dim_labels or len(space.shape) != 1:
            raise ConfigError(f"{owner} action must be flat, with semantics and dim_labels.")
        self.owner, self.semantics = owner, space.semantics
        self.labels, self.mode = self.semantics.dim_labels, self.semantics.control_mode
        self.is_absolute = self.mode in _ABSOLUTE
        steps = self.semantics.max_step or (None,) * len(self.labels)
        self.max_step = dict(zip(self.labels, steps, strict=True))
        self.units = np.array([step or 1.0 for step in steps])
        self.form = self.semantics.rotation_repr if self.mode.endswith("pose") else None
        self.rotation = ROTATION_LABELS.get(self.form or "", ())
        # Joints are the labels that stand alone; `base/yaw` belongs to another component.
        joints = [label for label in self.labels if "/" not in label and label != "gripper"]
        self.arm = POSITION_LABELS if _FAMILIES.get(self.mode) == "eef" else tuple(joints)

    def columns(self, labels: tuple[str, ...]) -> np.ndarray:
        return np.array([self.labels.index(label) for label in labels], int)

    def problems(self) -> list[str]:
        found = []
        if self.mode.endswith("pose") and self.form not in ROTATION_LABELS:
            found.append(f"rotation_repr is {self.form!r}, not one of {list(ROTATION_LABELS)}")
        if missing := [label for label in self.arm + self.rotation if label not in self.labels]:
            found.append(f"{self.mode} lacks the labels {missing}")
        if len(set(self.labels)) != len(self.labels):
            found.append("labels repeat")
        return [f"{self.owner} {problem}" for problem in found]


class Conversion:
    """From `(n, …)` actions in `source` to the same commands in `target`.

    Going between absolute and delta needs the measured state: `self.measured` names its keys. A
    delta rotation turns about the axes of the frame, so it multiplies from the left.
    """

    def __init__(
        self, source: BoxSpace, target: BoxSpace, state: Mapping[str, tuple[int, ...]]
    ) -> None:
        self._source = old = _Side(source, "the policy's")
        self._target = new = _Side(target, "the env's")
        self._shift = old.is_absolute - new.is_absolute  # 1: subtract the measured; -1: add it
        self._turns = bool(new.form) and (old.form != new.form or bool(self._shift))
        self._direct = tuple(k for k in new.labels if not (self._turns and k in new.rotation))
        self.measured = self._measured_keys(state)
        if problems := old.problems() + new.problems() + self._differences(state):
            raise ConfigError("These actions can't be converted:\n- " + "\n- ".join(problems))
        # Any column will do for a rotation that is converted afterwards.
        self._gather = old.columns(
            tuple(k if k in self._direct else old.labels[0] for k in new.labels)
        )
        self._scale = old.units[self._gather] / new.units

    def _measured_keys(self, state: Mapping[str, tuple[int, ...]]) -> dict[str, int]:
        if not self._shift:
            return {}
        if _FAMILIES.get(self._target.mode) == "joints":
            return {"joint_pos": len(self._target.arm)}
        return {"eef_pose": 7} if "eef_pose" in state else {"eef_pos": 3, "eef_quat": 4}

    def _differences(self, state: Mapping[str, tuple[int, ...]]) -> list[str]:
        old, new, found = self._source, self._target, []
        if _FAMILIES.get(old.mode, old.mode) != _FAMILIES.get(new.mode, new.mode):
            found.append(f"the policy's control_mode is {old.mode} and the env's is {new.mode}")
        if old.semantics.frame != new.semantics.frame:
            frames = old.semantics.frame, new.semantics.frame
            found.append("the policy's frame is {!r} and the env's is {!r}".format(*frames))
        used = self._direct + (old.rotation if self._turns else ())
        if extra := [label for label in old.labels if label not in used]:
            found.append(f"the env has no {extra}")
        if missing := [label for label in self._direct if label not in old.labels]:
            found.append(f"the policy has no {missing}")
        grippers = old.semantics.gripper, new.semantics.gripper
        if grippers[0] != grippers[1] and not GRIPPERS.keys() >= set(grippers):
            found.append(f"the grippers are {grippers}, and only {list(GRIPPERS)} convert")
        for key, size in self.measured.items():
            if state.get(key) != (size,):
                found.append(f"absolute to delta needs {size} observed values of {key!r}")
        return found + self._unknown_scales()

    def _unknown_scales(self) -> list[str]:
        """A delta without a `max_step` can only pass to another without one."""
        found = []
        for side, other in ((self._source, self._target), (self._target, self._source)):
            for label, step in side.max_step.items():
                is_unit_free = label == "gripper" or (
                    label in side.rotation and side.form != "axis_angle"
                )
                is_physical = side.is_absolute and label in side.arm + side.rotation
                is_converted = other.max_step.get(label) is not None or (
                    (self._shift and label in side.arm) or (self._turns and label in side.rotation)
                )
                if step is None and is_converted and not (is_unit_free or is_physical):
                    found.append(f"{side.owner} {label!r} has no max_step")
        return found

    def __call__(self, actions: np.ndarray, measured: np.ndarray | None = None) -> np.ndarray:
        """Convert. `measured` is `(n, …)`: the keys of `self.measured`, joined."""
        new = self._target
        converted = actions.take(self._gather, axis=1) * self._scale
        if measured is not None:
            arm = new.columns(new.arm)
            converted[:, arm] -= self._shift * measured[:, : len(arm)] / new.units[arm]
        if self._turns:
            turn = new.columns(new.rotation)
            converted[:, turn] = self._rotate(actions, measured) / new.units[turn]
        if self._source.semantics.gripper != new.semantics.gripper and "gripper" in new.labels:
            column = new.labels.index("gripper")
            converted[:, column] = self._grip(actions[:, self._gather[column]])
        return converted

    def _rotate(self, actions: np.ndarray, measured: np.ndarray | None) -> np.ndarray:
        old, turn = self._source, Rotation.identity(len(actions))
        if old.form:
            columns = old.columns(old.rotation)
            turn = rotations.decode(actions[:, columns] * old.units[columns], old.form)
        if measured is not None:
            now = Rotation.from_quat(measured[:, 3:])
            turn = turn * (now.inv() if self._shift > 0 else now)
        return rotations.encode(turn, self._target.form or "")

    def _grip(self, commands: np.ndarray) -> np.ndarray:
        old, new = (GRIPPERS[side.semantics.gripper or ""] for side in (self._source, self._target))
        openness = (commands - old.closed) / (old.open - old.closed)
        if old.is_binary != new.is_binary:
            openness = openness >= 0.5
        return new.closed + openness * (new.open - new.closed)
