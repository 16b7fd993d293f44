"""What a task needs to be told about an arm."""

from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, ValidationError, field_validator

from hylo_core import ConfigError
from hylo_core.protocol.contracts import Settings
from hylo_core.protocol.errors import field_problems


class Robot(Settings):
    """An arm with two sliding fingers. Its own actuators and sensors are replaced by ours."""

    model_config = Settings.model_config | {"allow_inf_nan": False}

    mjcf: Any  # a path, or a `mujoco.MjSpec`
    joints: tuple[str, ...] = Field(min_length=6)  # from the base outwards
    site: str  # between the fingertips
    gripper: tuple[str, str]  # the fingers' joints
    home: tuple[float, ...] | None = None  # rad; by default, a pose above the work is searched for
    work_distance: PositiveFloat = 0.5  # m from the base to the middle of the work, along x

    @field_validator("mjcf")
    @classmethod
    def _absolute(cls, mjcf: Any) -> Any:
        if type(mjcf).__name__ == "MjSpec":
            return mjcf
        if not isinstance(mjcf, str | Path):
            raise ValueError(f"expected a path or a mujoco.MjSpec, not {mjcf!r:.80}")
        return Path(mjcf).expanduser().absolute()

    @classmethod
    def read(cls, robot: Any) -> Robot:
        """Take a Robot, or a dict of its fields."""
        try:
            read = cls.model_validate(robot)
        except ValidationError as error:
            raise ConfigError(f"In robot, {field_problems(error)}.") from error
        names = read.joints + read.gripper
        if len(set(names)) < len(names):
            raise ConfigError(f"robot names a joint twice: {names}.")
        if read.home is not None and len(read.home) != len(read.joints):
            raise ConfigError(
                f"robot.home has {len(read.home)} angles for {len(read.joints)} joints."
            )
        if isinstance(read.mjcf, Path) and not read.mjcf.is_file():
            raise ConfigError(f"robot.mjcf: there is no file {read.mjcf}.")
        return read


PANDA = Robot(
    mjcf=Path(__file__).with_name("panda.xml"),
    joints=tuple(f"joint{number}" for number in range(1, 8)),
    site="grasp",
    gripper=("left_finger", "right_finger"),
    home=(0.0, 0.0, 0.0, -2.35, 0.0, 2.35, 0.785),
)
