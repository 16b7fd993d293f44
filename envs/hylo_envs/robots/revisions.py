"""What differs between the arm tasks' `-v0` and `-v1` ids. A released id keeps its episodes."""

from typing import Any, NamedTuple

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown


class Revision(NamedTuple):
    timestep: float  # s
    contact_damping: float  # the ratio to critical damping
    settles: bool  # whether `eef_abs_pose` always brings the arm to rest

    def apply_to(self, scene: Any) -> None:
        scene.option.timestep = self.timestep
        for geom in scene.geoms:
            geom.solref[1] = self.contact_damping


_REVISIONS = {
    0: Revision(timestep=0.01, contact_damping=1, settles=False),
    # In 0.01 s the hand can sink a centimetre into a cube, which the contact then throws out.
    1: Revision(timestep=0.005, contact_damping=1.5, settles=True),
}


def choose_revision(number: int) -> Revision:
    if number not in list(_REVISIONS):
        raise ConfigError(unknown("revision", number, map(str, _REVISIONS)))
    return _REVISIONS[number]
