"""The `cameras` keyword: which cameras an observation holds, and what each of them gives."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Tuple

import numpy as np
from pydantic import Field, ValidationError, model_validator

from hylo_core import ConfigError
from hylo_core.batch.checks import MAX_IMAGE_SIDE, check_count
from hylo_core.protocol.contracts import Settings
from hylo_core.protocol.errors import field_problems, unknown

SENSES = ("depth", "segmentation", "calibration")
_Vector = Tuple[float, float, float]
_TO_OPENCV = np.array([1.0, -1.0, -1.0])  # MuJoCo's cameras have y up, and look along -z


class Camera(Settings):
    """With `pos` it is a new camera. Without, it is the env's own of that name."""

    model_config = {**Settings.model_config, "allow_inf_nan": False}

    size: tuple[int, int]  # height and width
    depth: bool = False
    segmentation: bool = False
    calibration: bool = False
    pos: _Vector | None = None  # m, in the base frame or in that of `body`
    look_at: _Vector | None = None
    quat: tuple[float, float, float, float] | None = None  # xyzw, of OpenCV's axes
    body: str | None = None
    fovy: float | None = Field(default=None, gt=1, lt=170)  # degrees
    intrinsics: tuple[_Vector, _Vector, _Vector] | None = None  # OpenCV's matrix, at `size`

    @model_validator(mode="after")
    def _check(self) -> Camera:
        aims = (self.look_at is not None) + (self.quat is not None)
        if aims != (self.pos is not None) or (self.body and not aims):
            raise ValueError("a new camera needs pos, and either look_at or quat")
        if self.pos is not None and (self.pos == self.look_at or not any(self.quat or [1])):
            raise ValueError("it looks in no direction")
        if self.intrinsics:
            (fx, skew, _), (below, fy, _), last = self.intrinsics
            if self.fovy or min(fx, fy) <= 0 or (skew, below, *last) != (0, 0, 0, 0, 1):
                raise ValueError("give fovy, or intrinsics [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        return self

    @property
    def is_as_modelled(self) -> bool:
        return self.pos is None and self.fovy is None and self.intrinsics is None

    def under_keys(
        self, name: str, colour: Any, depth: Any = None, bodies: Any = None
    ) -> dict[str, np.ndarray]:
        """Return those of a renderer's images that were asked for. Each gets a channel axis."""
        maps = {"depth": depth, "segmentation": bodies}
        asked = {f"{name}_{k}": image[..., None] for k, image in maps.items() if getattr(self, k)}
        return {name: colour, **asked}

    def resized(self, height: int, width: int) -> Camera:
        """Return the same camera for colour alone, at another size."""
        changes: dict[str, Any] = {"size": (height, width), **dict.fromkeys(SENSES, False)}
        if self.intrinsics:
            (fx, _, cx), (_, fy, cy), last = self.intrinsics
            across, down = width / self.size[1], height / self.size[0]
            first = fx * across, 0, (cx + 0.5) * across - 0.5
            changes["intrinsics"] = first, (0, fy * down, (cy + 0.5) * down - 0.5), last
        return self.model_copy(update=changes)


class Cameras(dict):  # type: ignore[type-arg]
    """Each Camera by its name, and what they add to an env's spec."""

    def image_shapes(self) -> dict[str, tuple[int, int, int]]:
        shapes: dict[str, Any] = {}
        for name, camera in self.items():
            shapes[name] = (*camera.size, 3)
            shapes.update({key: (*camera.size, 1) for key, of, _ in self._maps() if of == name})
        return shapes

    def image_dtypes(self) -> dict[str, Any]:
        return {key: dtype for key, _, dtype in self._maps()}

    def _maps(self) -> list[tuple[str, str, str]]:
        return [
            (f"{name}_{sense}", name, dtype)
            for name, camera in self.items()
            for sense, dtype in (("depth", "float32"), ("segmentation", "int32"))
            if getattr(camera, sense)
        ]

    def state_shapes(self) -> dict[str, tuple[int, ...]]:
        """These keys come last in the state."""
        return {
            f"{name}_{matrix}": (side, side)
            for name in self.that_give("calibration")
            for matrix, side in (("intrinsics", 3), ("extrinsics", 4))
        }

    def that_give(self, sense: str) -> list[str]:
        return [name for name, camera in self.items() if getattr(camera, sense)]


def read_cameras(
    cameras: object, names: Sequence[str], senses: Collection[str] = (), can_place: bool = False
) -> Cameras:
    """`names` are the env's own cameras, and `senses` what they can give besides colour."""
    if cameras is not None and not isinstance(cameras, Mapping):
        example = {names[0] if names else "top": (64, 64)}
        raise ConfigError(
            f"cameras must map names to (height, width), as in {example}, not {cameras!r:.80}."
        )
    read = Cameras({name: _read_camera(name, given) for name, given in (cameras or {}).items()})
    for name, camera in read.items():
        if name not in names and not (can_place and camera.pos is not None):
            raise ConfigError(unknown("camera", name, names))
        if not (can_place or camera.is_as_modelled):
            raise ConfigError(f"This env's cameras are fixed, so {name!r} can't be changed.")
        for sense in SENSES:
            if getattr(camera, sense) and sense not in senses:
                raise ConfigError(f"This env's cameras give no {sense}.")
    if len(read.image_shapes()) < len(read) + len(read.image_dtypes()):
        raise ConfigError(f"Two of the cameras {[*read]} would share a key. Rename one of them.")
    return read


def _read_camera(name: str, given: Any) -> Camera:
    fields = dict(given) if isinstance(given, Mapping) else {"size": given}
    size = fields.get("size")
    if not isinstance(size, (list, tuple)) or len(size) != 2:
        raise ConfigError(f"The camera {name!r} needs a (height, width), not {size!r:.80}.")
    fields["size"] = (
        check_count(f"The height of the camera {name!r}", size[0], MAX_IMAGE_SIDE),
        check_count(f"The width of the camera {name!r}", size[1], MAX_IMAGE_SIDE),
    )
    try:
        return Camera.model_validate(
            {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in fields.items()}
        )
    except ValidationError as error:
        raise ConfigError(f"In the camera {name!r}, {field_problems(error)}.") from error


def opencv_axes(xmat: np.ndarray) -> np.ndarray:
    """Turn a MuJoCo camera's `(…, 3, 3)` axes into OpenCV's, or back: x right, y down, z ahead."""
    return xmat * _TO_OPENCV


def pinhole(fovy: Any, height: int, width: int) -> np.ndarray:
    """Return `(…, 3, 3)` intrinsics. As in OpenCV, pixels have their centres at whole numbers."""
    matrices = np.zeros((*np.shape(fovy), 3, 3))
    matrices[..., 0, 0] = matrices[..., 1, 1] = height / 2 / np.tan(np.radians(fovy) / 2)
    matrices[..., 2] = (width - 1) / 2, (height - 1) / 2, 1
    return matrices


def extrinsics(position: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return `(…, 4, 4)` transforms from the frame that a camera's pose is in, to the camera's."""
    matrices = np.zeros((*position.shape[:-1], 4, 4))
    matrices[..., :3, :3] = np.swapaxes(axes, -1, -2)
    matrices[..., :3, 3] = -(axes * position[..., None]).sum(axis=-2)
    matrices[..., 3, 3] = 1
    return matrices
