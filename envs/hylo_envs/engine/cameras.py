"""The `cameras` keyword: which images an observation holds, and at what size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hylo_core import ConfigError
from hylo_core.batch.checks import MAX_IMAGE_SIDE, check_count
from hylo_core.protocol.errors import unknown


def check_cameras(cameras: object, names: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Return `{name: (height, width)}`, for cameras among `names`."""
    if cameras is None:
        return {}
    if not isinstance(cameras, Mapping):
        example = {names[0] if names else "top": (64, 64)}
        raise ConfigError(
            f"cameras must map names to (height, width), as in {example}, not {cameras!r:.80}."
        )
    sizes = {}
    for name, size in cameras.items():
        if name not in names:
            raise ConfigError(unknown("camera", name, names))
        if not isinstance(size, (list, tuple)) or len(size) != 2:
            raise ConfigError(f"The camera {name!r} needs a (height, width), not {size!r:.80}.")
        sizes[name] = (
            check_count(f"The height of the camera {name!r}", size[0], MAX_IMAGE_SIDE),
            check_count(f"The width of the camera {name!r}", size[1], MAX_IMAGE_SIDE),
        )
    return sizes
