"""What a user may say about a robot. Whatever is left out is found in its model."""

import os
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, ValidationError, field_validator

from hylo_core import ConfigError
from hylo_core.protocol.contracts import Settings
from hylo_core.protocol.errors import field_problems

FEWEST_JOINTS = 5


def read_source(source: Any) -> Any:
    """Return an MjSpec as it is, a path as an absolute `Path`, and a Menagerie name as text."""
    if type(source).__name__ == "MjSpec":
        return source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            f"expected a Menagerie name, a path or a mujoco.MjSpec, not {source!r:.80}"
        )
    path = Path(source)
    is_name = isinstance(source, str) and path.stem == source and source != ""
    return source if is_name else path.expanduser().absolute()


class Robot(Settings):
    """An arm's model, and corrections to what hylo-gym would find in it."""

    model_config = Settings.model_config | {"allow_inf_nan": False}

    mjcf: Any  # a Menagerie name, the path of an MJCF or URDF file, or a `mujoco.MjSpec`
    joints: tuple[str, ...] | None = Field(None, min_length=FEWEST_JOINTS)  # from the base outwards
    site: str | None = None  # between the fingertips or, on a bare arm, at the flange
    gripper: tuple[str, ...] | None = None  # the joints of the fingers. With none, they are locked
    home: tuple[float, ...] | None = None  # rad
    work_distance: PositiveFloat | None = None  # m from the base to the middle of the work
    scale: float | None = Field(None, ge=0.1, le=2)  # of the props and their layout

    _read_source = field_validator("mjcf")(read_source)

    @property
    def is_fully_named(self) -> bool:
        """Such a robot is taken as it was written, at full scale if it can work there."""
        return bool(self.joints and self.site and self.gripper)

    @classmethod
    def read(cls, robot: Any, keyword: str = "robot") -> Robot:
        """Take a Robot, a dict of its fields, or only its model."""
        try:
            read = cls.model_validate(robot if isinstance(robot, cls | dict) else {"mjcf": robot})
        except ValidationError as error:
            raise ConfigError(f"In {keyword}, {field_problems(error)}.") from error
        names = (read.joints or ()) + (read.gripper or ())
        if len(set(names)) < len(names):
            raise ConfigError(f"{keyword} names a joint twice: {names}.")
        return read


PANDA = Robot(
    mjcf=Path(__file__).with_name("panda.xml"),
    joints=tuple(f"joint{number}" for number in range(1, 8)),
    site="grasp",
    gripper=("left_finger", "right_finger"),
    home=(0.0, 0.0, 0.0, -2.35, 0.0, 2.35, 0.785),
    work_distance=0.5,
)
