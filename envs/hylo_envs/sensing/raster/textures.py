"""A model's textures as one array of mipmaps, and how a pixel samples them."""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from hylo_envs.sensing.raster.compiling import inlined

_LEVELS = 15


class Textures(NamedTuple):
    texels: np.ndarray  # `(n, 3)` uint8
    levels: np.ndarray  # `(textures, 6 faces, levels, 3)`: the first texel, the width, the height
    is_cube: np.ndarray


def pack_textures(model: mujoco.MjModel) -> Textures:
    texels, levels, count = (
        [np.zeros((0, 3), np.uint8)],
        np.zeros((model.ntex, 6, _LEVELS, 3), np.int64),
        0,
    )
    is_cube = model.tex_type != int(mujoco.mjtTexture.mjTEXTURE_2D)
    for index in range(model.ntex):
        shape = model.tex_height[index], model.tex_width[index], model.tex_nchannel[index]
        whole = model.tex_data[model.tex_adr[index] :][: math.prod(shape)].reshape(shape)
        whole = np.broadcast_to(whole[..., :3], (*shape[:2], 3)).astype(np.float32)
        if model.tex_colorspace[index] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB:
            whole = np.where(
                whole < 10.3, whole / 12.92, 255 * ((whole / 255 + 0.055) / 1.055) ** 2.4
            )
        for face, image in enumerate(
            np.split(whole, shape[0] // shape[1] if is_cube[index] else 1)
        ):
            for level in range(_LEVELS):
                levels[index, face:, level] = count, image.shape[1], image.shape[0]
                texels.append(image.round().astype(np.uint8).reshape(-1, 3))
                count += len(texels[-1])
                image = _halved(_halved(image).swapaxes(0, 1)).swapaxes(0, 1)
    return Textures(np.concatenate(texels), levels, is_cube)


def _halved(image: np.ndarray) -> np.ndarray:
    return (image[:-1:2] + image[1::2]) / 2 if len(image) > 1 else image


@inlined
def on_cube(x: float, y: float, z: float) -> tuple[int, float, float]:
    """Return the face that a direction meets, and where, in OpenGL's layout."""
    if abs(x) >= abs(y) and abs(x) >= abs(z):
        face, u, v, most = (0, -z, -y, x) if x > 0 else (1, z, -y, -x)
    elif abs(y) >= abs(z):
        face, u, v, most = (2, x, z, y) if y > 0 else (3, x, -z, -y)
    else:
        face, u, v, most = (4, x, -y, z) if z > 0 else (5, -x, -y, -z)
    half = 0.5 / max(most, 1e-12)
    return face, u * half + 0.5, v * half + 0.5


@inlined
def sample(
    textures: Textures, index: int, face: int, u: float, v: float, stride: float
) -> tuple[float, float, float]:
    """Filter trilinearly, for a pixel that spans `stride` texels. Colours are from 0 to 1."""
    texels, levels, is_cube = textures
    detail = min(math.log2(max(stride, 1.0)), _LEVELS - 2.0)
    red = green = blue = 0.0
    for level in range(int(detail), math.ceil(detail) + 1):
        first, width, height = (
            levels[index, face, level, 0],
            levels[index, face, level, 1],
            levels[index, face, level, 2],
        )
        x, y = u * width - 0.5, v * height - 0.5
        if is_cube[index]:
            x, y = min(max(x, 0.0), width - 1.0), min(max(y, 0.0), height - 1.0)
        else:
            x, y = x - width * math.floor(x / width), y - height * math.floor(y / height)
        for row in range(int(y), int(y) + 2):
            for column in range(int(x), int(x) + 2):
                weight = (
                    (1 - abs(detail - level)) * (1 - abs(y - row)) * (1 - abs(x - column)) / 255
                )
                at = (
                    first + (row if row < height else 0) * width + (column if column < width else 0)
                )
                red += weight * texels[at, 0]
                green += weight * texels[at, 1]
                blue += weight * texels[at, 2]
    return red, green, blue
