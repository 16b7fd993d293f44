"""What an arm's scene holds only for cameras: textures, distractors, and a look for videos."""

from typing import Any

import mujoco
import numpy as np

PATTERNS, MAX_DISTRACTORS = 12, 8
_SIDE = 64  # texels
_SHAPES = ("BOX", "SPHERE", "CYLINDER", "CAPSULE")


def add_spares(scene: Any) -> None:
    """Add what visual randomisation draws on. Nothing of it shows until an episode asks for it."""
    noise = np.random.default_rng(0)
    y, x = np.mgrid[:_SIDE, :_SIDE]
    for index in range(PATTERNS):
        cell = 4 << index // 4
        blocks = noise.random((_SIDE // cell, _SIDE // cell))[y // cell, x // cell]
        grey = [(x // cell + y // cell) % 2, x // cell % 2, blocks, _grain(noise, _SIDE)][index % 4]
        _add_material(
            scene, f"pattern/{index}", 0.55 + 0.45 * grey[..., None] * np.ones(3), repeat=3
        )
    for index in range(MAX_DISTRACTORS):
        kind = getattr(mujoco.mjtGeom, f"mjGEOM_{_SHAPES[index % len(_SHAPES)]}")
        scene.worldbody.add_geom(
            name=f"distractor/{index}",
            type=kind,
            size=np.full(3, 0.02),
            rgba=np.zeros(4),
            contype=0,
            conaffinity=0,
        )


def beautify(scene: Any) -> None:
    """Give the room wood, tiles and shadows, and give round things more triangles."""
    grain = _grain(np.random.default_rng(1), 512)[..., None]
    wood = (1 - grain) * (0.74, 0.56, 0.38) + grain * (0.92, 0.79, 0.61)
    y, x = np.mgrid[:128, :128]
    tiles = np.where(np.minimum(x, y) < 3, 0.8, 1.0)[..., None] * (0.66, 0.7, 0.76)
    for name, image, repeat in (("table", wood, 1), ("floor", tiles, 12)):
        geom = scene.geom(f"room/{name}")
        geom.material, geom.rgba = _add_material(scene, f"fine/{name}", image, repeat), np.ones(4)
    for geom in scene.geoms:
        if geom.type == mujoco.mjtGeom.mjGEOM_PLANE:  # the light shines in through the walls
            geom.castshadow = False
    quality = scene.visual.quality
    quality.shadowsize, quality.numslices, quality.numstacks = 2048, 32, 16
    scene.visual.map.shadowclip = 1.8


def _grain(noise: np.random.Generator, side: int) -> np.ndarray:
    """Return wood-like streaks from 0 to 1, which tile."""
    down, across = np.fft.fftfreq(side)[:, None] * side, np.fft.fftfreq(side) * side
    spectrum = np.fft.fft2(noise.normal(size=(side, side))) / (
        1 + (down / 40) ** 2 + (across / 1.5) ** 2
    )
    streaks = np.fft.ifft2(spectrum).real
    return (streaks - streaks.min()) / np.ptp(streaks)


def _add_material(scene: Any, name: str, image: np.ndarray, repeat: int) -> str:
    texture = scene.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, nchannel=3)
    texture.height, texture.width = image.shape[:2]
    texture.data = (255 * image).round().astype(np.uint8).tobytes()
    material = scene.add_material(name=name, texrepeat=(repeat, repeat), specular=0.1)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return name
