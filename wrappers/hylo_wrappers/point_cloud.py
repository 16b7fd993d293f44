"""Depth images as one cloud of points in the base frame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from hylo_core import ConfigError
from hylo_core.batch.checks import check_count
from hylo_core.protocol.errors import unknown
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import AnyEnv, state_box

MAX_POINTS = 2**20
_NEEDED = ("depth", "intrinsics", "extrinsics")


class PointCloud(Wrapper):
    """Adds `point_cloud`: `(points, 3)` metres in the base frame, or 6 columns with `colours`.

    It fuses `cameras` (default: all with depth and calibration), keeps what is inside `crop`, as
    its lowest corner and its highest, and takes evenly spaced pixels of that. If there are too few
    they repeat, and if there are none the cloud is zeros.
    """

    changes_observations = True

    def __init__(
        self,
        env: AnyEnv,
        points: int = 1024,
        crop: Sequence[Sequence[float]] | None = None,
        cameras: Sequence[str] | None = None,
        colours: bool = False,
    ) -> None:
        super().__init__(env)
        self.needs_observations()
        space: Any = self.description.observation_space
        keys = list(space.keys()) if isinstance(space, spaces.Dict) else []
        able = [key for key in keys if all(f"{key}_{each}" in keys for each in _NEEDED)]
        if not able:
            raise ConfigError(
                "PointCloud needs a camera with depth and calibration, as in "
                'cameras={"front": {"size": (64, 64), "depth": True, "calibration": True}}.'
            )
        self._cameras = [cameras] if isinstance(cameras, str) else cameras or able
        for name in self._cameras:
            if name not in able:
                raise ConfigError(unknown("camera with depth and calibration", name, able))
        self._points, self._has_colours = check_count("points", points, MAX_POINTS), colours
        self._crop = _read_crop(crop)
        cloud = state_box(self._points, 6 if colours else 3)
        space = spaces.Dict([*space.items(), ("point_cloud", cloud)])
        self.redescribe(replace(self.description, observation_space=space))

    def transform_observation(self, observation: Any, info: dict[str, Any]) -> Any:
        seen = [self._unproject(observation, name) for name in self._cameras]
        values, is_kept = (np.concatenate(each, axis=-1) for each in zip(*seen, strict=True))
        cloud = np.zeros((len(is_kept), self._points, len(values)), np.float32)
        for row, mask in enumerate(is_kept):
            if (kept := np.flatnonzero(mask)).size:
                chosen = kept[(2 * np.arange(self._points) + 1) * len(kept) // (2 * self._points)]
                cloud[row] = values[:, row, chosen].T
        leading = observation[self._cameras[0]].shape[:-3]
        return observation | {"point_cloud": cloud.reshape(*leading, *cloud.shape[1:])}

    def _unproject(self, observation: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return `(3 or 6, n, pixels)` values, and the `(n, pixels)` mask of those to keep."""
        height, width, _ = observation[name].shape[-3:]
        depth = observation[f"{name}_depth"].reshape(-1, height, width)
        lens = observation[f"{name}_intrinsics"].reshape(-1, 3, 3, 1, 1)
        pose = observation[f"{name}_extrinsics"].reshape(-1, 4, 4, 1, 1)
        right = (np.arange(width, dtype=np.float32) - lens[:, 0, 2]) / lens[:, 0, 0]
        down = (np.arange(height, dtype=np.float32)[:, None] - lens[:, 1, 2]) / lens[:, 1, 1]
        values, is_kept = [], depth > 0
        for axis, (low, high) in enumerate(self._crop.T.tolist()):
            origin = -(pose[:, :3, axis] * pose[:, :3, 3]).sum(axis=1)
            ray = right * pose[:, 0, axis] + (down * pose[:, 1, axis] + pose[:, 2, axis])
            values.append(origin + depth * ray)
            is_kept &= (values[-1] >= low) & (values[-1] <= high)
        if self._has_colours:
            values += list(
                np.moveaxis(observation[name].reshape(*depth.shape, 3), -1, 0) / np.float32(255)
            )
        return np.reshape(values, (len(values), len(depth), -1)), is_kept.reshape(len(depth), -1)


def _read_crop(crop: Any) -> np.ndarray:
    try:
        corners = np.array([[-np.inf] * 3, [np.inf] * 3] if crop is None else crop, float)
        if corners.shape == (2, 3) and (corners[0] < corners[1]).all():
            return corners
    except TypeError, ValueError:
        pass
    raise ConfigError(f"crop must be the lowest (x, y, z) and the highest, not {crop!r:.80}.")
