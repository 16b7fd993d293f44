"""What three projects' own LIBERO evaluation scripts give their checkpoints."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping
from typing import Any, Callable, NamedTuple

import numpy as np


def _bilinear(image: np.ndarray, side: int) -> np.ndarray:
    from PIL import Image

    return np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BILINEAR))


def _jpeg_and_lanczos(image: np.ndarray, side: int) -> np.ndarray:
    """TensorFlow's defaults for a JPEG round trip, and its unrounded, antialiased Lanczos 3."""
    import simplejpeg  # Pillow has no choice of the fast inverse DCT
    from PIL import Image

    Image.fromarray(image).save(jpeg := io.BytesIO(), "JPEG", quality=95)
    decoded = simplejpeg.decode_jpeg(jpeg.getvalue(), fastdct=True, fastupsample=False)
    planes = decoded.astype(np.float32).transpose(2, 0, 1)
    resized = [Image.fromarray(p).resize((side, side), Image.Resampling.LANCZOS) for p in planes]
    return np.dstack([np.asarray(plane) for plane in resized]).round().clip(0, 255).astype(np.uint8)


class Preset(NamedTuple):
    cameras: Mapping[str, str]  # each image's key, and its camera
    drawn_side: int
    side: int
    resize: Callable[[np.ndarray, int], np.ndarray]
    seed: int
    # Whether episode k follows k others on one seeding. If not, it has the seed `seed + k`.
    seeds_once: bool
    opens_at_one: bool = False  # the gripper's command, from 0 to 1
    horizons: Mapping[str, int] = {}  # where they aren't the customary ones
    replan: int | None = None  # where the script, and not the checkpoint, cuts the chunks

    def image(self, upright: np.ndarray) -> np.ndarray:
        """They all turn LIBERO's upside-down frame by 180 degrees, which mirrors the scene."""
        return self.resize(np.ascontiguousarray(upright[:, ::-1]), self.side)


_FRONT, _WRIST = "agentview", "robot0_eye_in_hand"
PRESETS = {
    "openpi": Preset(
        {"image": _FRONT, "wrist_image": _WRIST}, 256, 224, _bilinear, 7, True, replan=5
    ),
    "openvla": Preset({"image": _FRONT}, 256, 224, _jpeg_and_lanczos, 0, True, opens_at_one=True),
    "lerobot": Preset(
        {"image": _FRONT, "image2": _WRIST},
        360,
        360,
        _bilinear,
        1000,
        False,
        horizons={"libero_spatial": 280},
    ),
}
STATE_SIZE = 8


def state_vector(sensed: Mapping[str, Any]) -> np.ndarray:
    """Return the hand's world position and rotation vector, and both fingers' positions."""
    *axis, w = sensed["robot0_eef_quat"]
    w = min(max(w, -1.0), 1.0)
    sine = np.sqrt(1.0 - w * w)
    # Not SciPy's: checkpoints saw angles beyond pi, where it would turn the other way round.
    turn = np.array(axis) * 2.0 * math.acos(w) / sine if sine else np.zeros(3)
    return np.concatenate([sensed["robot0_eef_pos"], turn, sensed["robot0_gripper_qpos"]])
