"""The colours of the triangles that were seen, by OpenGL's fixed lighting at their corners."""

import math
from typing import Any

import numpy as np

from hylo_envs.sensing.raster import arrays
from hylo_envs.sensing.raster.arrays import Eyes, Geometry, Lights, Things
from hylo_envs.sensing.raster.compiling import inlined, inner_loop
from hylo_envs.sensing.raster.coverage import edge, placed
from hylo_envs.sensing.raster.textures import Textures, on_cube, sample

# What is interpolated across a triangle. Each light that casts a shadow adds its own colour and
# its own projection of the point.
_WEIGHT, _COLOUR, _TEXTURE, _SHADOWED, _PER_SHADOW = 0, 1, 4, 7, 7
_MIXED = np.int32(-2)  # in place of a triangle, for a pixel whose samples have several
_SHADOW_BIAS = 1.0005


@inlined
def count_values(lights: Lights) -> int:
    return _SHADOWED + _PER_SHADOW * lights.projections.shape[1]


@inlined
def _unit(x: float, y: float, z: float) -> tuple[float, float, float]:
    shrink = 1 / math.sqrt(max(x * x + y * y + z * z, 1e-30))
    return x * shrink, y * shrink, z * shrink


@inlined
def _light_corner(
    geometry: Geometry,
    things: Things,
    lights: Lights,
    eyes: Eyes,
    row: int,
    triangle: int,
    corner: int,
    values: np.ndarray,
) -> None:
    thing, lamps = geometry.thing_of[triangle], lights.values
    scale, turn, rgba, surface = things.scale, things.axes, things.rgba, things.surface
    x, y, z = placed(geometry.vertices, geometry.triangles[triangle, corner], things, row, thing)
    a = geometry.normals[triangle, corner, 0] / scale[row, thing, 0]
    b = geometry.normals[triangle, corner, 1] / scale[row, thing, 1]
    c = geometry.normals[triangle, corner, 2] / scale[row, thing, 2]
    nx, ny, nz = _unit(
        turn[row, thing, 0] * a + turn[row, thing, 1] * b + turn[row, thing, 2] * c,
        turn[row, thing, 3] * a + turn[row, thing, 4] * b + turn[row, thing, 5] * c,
        turn[row, thing, 6] * a + turn[row, thing, 7] * b + turn[row, thing, 8] * c,
    )
    ex, ey, ez = _unit(
        eyes.position[row, 0] - x, eyes.position[row, 1] - y, eyes.position[row, 2] - z
    )
    for i in range(len(values)):
        values[i] = 0
    for i in range(3):
        values[_COLOUR + i] = surface[row, thing, arrays.EMISSION] * rgba[row, thing, i]
    for lamp in range(lamps.shape[1]):
        at = arrays.DIRECTION
        lx, ly, lz, strength = (
            -lamps[row, lamp, at],
            -lamps[row, lamp, at + 1],
            -lamps[row, lamp, at + 2],
            1.0,
        )
        if lamps[row, lamp, arrays.CUTOFF] >= -1:
            a, b, c = lamps[row, lamp, 0] - x, lamps[row, lamp, 1] - y, lamps[row, lamp, 2] - z
            distance, at = math.sqrt(a * a + b * b + c * c), arrays.FADING
            aim = (a * lx + b * ly + c * lz) / distance
            lx, ly, lz = _unit(a, b, c)
            is_lit = aim >= lamps[row, lamp, arrays.CUTOFF]
            strength = max(aim, 0.0) ** lamps[row, lamp, arrays.EXPONENT] if is_lit else 0.0
            strength /= lamps[row, lamp, at] + distance * (
                lamps[row, lamp, at + 1] + distance * lamps[row, lamp, at + 2]
            )
        diffuse, gloss = max(nx * lx + ny * ly + nz * lz, 0.0), 0.0
        if (
            diffuse > 0
            and lamps[row, lamp, arrays.GLOSS]
            + lamps[row, lamp, arrays.GLOSS + 1]
            + lamps[row, lamp, arrays.GLOSS + 2]
            > 0
        ):
            a, b, c = _unit(lx + ex, ly + ey, lz + ez)
            aim, power = (
                max(nx * a + ny * b + nz * c, 0.0),
                128 * surface[row, thing, arrays.SHININESS],
            )
            gloss = (
                aim**power if power * (1 - aim) < 7 else 0.0
            )  # or it is under a quarter of a level
        at = _COLOUR
        if lamp < lights.projections.shape[1]:
            at, to_map = _SHADOWED + _PER_SHADOW * lamp, lights.projections
            for i in range(4):
                values[at + 3 + i] = (
                    to_map[row, lamp, i, 0] * x
                    + to_map[row, lamp, i, 1] * y
                    + to_map[row, lamp, i, 2] * z
                    + to_map[row, lamp, i, 3]
                )
        for i in range(3):
            light = (
                lamps[row, lamp, arrays.AMBIENT + i]
                + diffuse * lamps[row, lamp, arrays.DIFFUSE + i]
            )
            shine = (
                gloss * surface[row, thing, arrays.SPECULAR] * lamps[row, lamp, arrays.GLOSS + i]
            )
            values[at + i] = min(
                values[at + i] + strength * (light * rgba[row, thing, i] + shine), 1.0
            )


@inlined
def _prepare(
    geometry: Geometry,
    things: Things,
    lights: Lights,
    eyes: Eyes,
    textures: Textures,
    row: int,
    triangle: int,
    points: np.ndarray,
    planes: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write a plane for each value. At a pixel, the value is its plane over that of the weight."""
    thing, corners, surface = geometry.thing_of[triangle], geometry.triangles, things.surface
    texture = int(surface[row, thing, arrays.TEXTURE])
    for corner in range(3):
        _light_corner(geometry, things, lights, eyes, row, triangle, corner, values)
        values[_WEIGHT] = 1
        for i in range(3 if texture >= 0 else 0):
            repeat = surface[row, thing, arrays.REPEAT + i]
            if textures.is_cube[texture]:
                values[_TEXTURE + i] = geometry.vertices[corners[triangle, corner], i] * repeat
            elif i < 2:
                values[_TEXTURE + i] = (
                    geometry.uv[triangle, corner, i] * repeat + surface[row, thing, arrays.SHIFT]
                )
        across = edge(
            points, corners[triangle, (corner + 1) % 3], corners[triangle, (corner + 2) % 3]
        )
        for i in range(len(values) if texture >= 0 or len(values) > _SHADOWED else _TEXTURE):
            for j in range(3):
                planes[triangle, i, j] = (planes[triangle, i, j] if corner else 0.0) + values[
                    i
                ] * across[j]


@inlined
def _at(planes: np.ndarray, triangle: int, value: int, x: float, y: float) -> float:
    return (
        planes[triangle, value, 0] * x + planes[triangle, value, 1] * y + planes[triangle, value, 2]
    )


@inlined
def _three_at(
    planes: np.ndarray, triangle: int, first: int, x: float, y: float
) -> tuple[float, float, float]:
    share = 1 / min(_at(planes, triangle, _WEIGHT, x, y), -1e-30)
    return (
        _at(planes, triangle, first, x, y) * share,
        _at(planes, triangle, first + 1, x, y) * share,
        _at(planes, triangle, first + 2, x, y) * share,
    )


@inlined
def _texel(
    textures: Textures, index: int, planes: np.ndarray, triangle: int, x: float, y: float
) -> tuple[float, float, float]:
    u, v, w = _three_at(planes, triangle, _TEXTURE, x, y)
    width, height, stride = textures.levels[index, 0, 0, 1], textures.levels[index, 0, 0, 2], 0.0
    for right in range(2):  # how far the next pixel is, across and then down
        a, b, c = _three_at(planes, triangle, _TEXTURE, x + right, y + 1 - right)
        stride = max(
            stride, ((a - u) * width) ** 2 + ((b - v) * height) ** 2 + ((c - w) * width) ** 2
        )
    face, stride = 0, math.sqrt(stride)
    if textures.is_cube[index]:
        stride /= 2 * max(abs(u), abs(v), abs(w), 1e-12)
        face, u, v = on_cube(u, v, w)
    if not abs(u) + abs(v) + stride < 1e9:  # a pixel's centre may lie beyond a triangle's horizon
        u, v, stride = 0.0, 0.0, 1e9
    return sample(textures, index, face, u, v, stride)


@inlined
def _unshadowed(
    maps: np.ndarray, lamp: int, planes: np.ndarray, triangle: int, x: float, y: float
) -> float:
    """Return the share of a pixel that a light reaches."""
    first = _SHADOWED + _PER_SHADOW * lamp + 3
    shrink = 1 / _at(planes, triangle, first + 2, x, y)
    u, v = (
        _at(planes, triangle, first, x, y) * shrink - 0.5,
        _at(planes, triangle, first + 1, x, y) * shrink - 0.5,
    )
    nearness, share = _at(planes, triangle, first + 3, x, y) * shrink * _SHADOW_BIAS, 0.0
    if not (0 <= u < maps.shape[2] - 1 and 0 <= v < maps.shape[1] - 1):
        return 1.0
    for row in range(int(v), int(v) + 2):
        for column in range(int(u), int(u) + 2):
            if nearness >= maps[lamp, row, column]:
                share += (1 - abs(v - row)) * (1 - abs(u - column))
    return share


@inlined
def _colour(
    planes: np.ndarray,
    triangle: int,
    maps: np.ndarray,
    textures: Textures,
    texture: int,
    x: float,
    y: float,
) -> tuple[float, float, float]:
    r, g, b = _three_at(planes, triangle, _COLOUR, x, y)
    for lamp in range(len(maps)):
        share = _unshadowed(maps, lamp, planes, triangle, x, y)
        more = _three_at(planes, triangle, _SHADOWED + _PER_SHADOW * lamp, x, y)
        r, g, b = r + share * more[0], g + share * more[1], b + share * more[2]
    r, g, b = min(max(r, 0.0), 1.0), min(max(g, 0.0), 1.0), min(max(b, 0.0), 1.0)
    if texture < 0:
        return r, g, b
    texel = _texel(textures, texture, planes, triangle, x, y)
    return r * texel[0], g * texel[1], b * texel[2]


@inlined
def _mix(image: np.ndarray, j: int, i: int, r: float, g: float, b: float, kept: float) -> None:
    image[j, 3 * i] = int(255 * r + kept * image[j, 3 * i] + 0.5)
    image[j, 3 * i + 1] = int(255 * g + kept * image[j, 3 * i + 1] + 0.5)
    image[j, 3 * i + 2] = int(255 * b + kept * image[j, 3 * i + 2] + 0.5)


@inlined
def _along_row(
    planes: np.ndarray, triangle: int, value: int, x: float, y: float, scale: float
) -> tuple[np.float32, np.float32]:
    return np.float32(scale * _at(planes, triangle, value, x, y)), np.float32(
        scale * planes[triangle, value, 0]
    )


@inlined
def _paint_plain(planes: np.ndarray, triangle: int, x: float, y: float, pixels: np.ndarray) -> None:
    """What `_colour` gives with no texture and no shadow, in a loop that is vectorised."""
    unit = 1 / _at(planes, triangle, _WEIGHT, x, y)
    w, r = (
        _along_row(planes, triangle, _WEIGHT, x, y, unit),
        _along_row(planes, triangle, _COLOUR, x, y, 255 * unit),
    )
    g, b = (
        _along_row(planes, triangle, _COLOUR + 1, x, y, 255 * unit),
        _along_row(planes, triangle, _COLOUR + 2, x, y, 255 * unit),
    )
    half, one, most = np.float32(0.5), np.float32(1), np.float32(255)
    for i in range(len(pixels) // 3):
        n = np.float32(np.int32(i))
        share = one / (w[0] + n * w[1])
        pixels[3 * i] = np.int32(min(max((r[0] + n * r[1]) * share + half, half), most))
        pixels[3 * i + 1] = np.int32(min(max((g[0] + n * g[1]) * share + half, half), most))
        pixels[3 * i + 2] = np.int32(min(max((b[0] + n * b[1]) * share + half, half), most))


@inner_loop
def blend(
    geometry: Geometry,
    things: Things,
    lights: Lights,
    eyes: Eyes,
    textures: Textures,
    row: int,
    points: np.ndarray,
    maps: np.ndarray,
    planes: np.ndarray,
    values: np.ndarray,
    whole: np.ndarray,
    prepared_for: np.ndarray,
    nearest: np.ndarray,
    image: np.ndarray,
    top: int,
    bottom: int,
) -> None:
    """Paint the triangles in `nearest` over the rows `top` to `bottom` of `image`, which are flat.

    As in OpenGL, a triangle is shaded once a pixel, and counts by the samples that it covers.
    """
    count = len(nearest) // len(image)
    width, last = nearest.shape[1], count - 1
    for j in range(top, bottom):
        samples, i = nearest[j * count : (j + 1) * count], 0
        one, two, three, four = samples[0], samples[1 & last], samples[2 & last], samples[last]
        for at in range(width):
            agree = (one[at] == two[at]) & (one[at] == three[at]) & (one[at] == four[at])
            whole[at] = one[at] if agree else _MIXED
        while i < width:
            # Most pixels are in a run that one triangle covers whole.
            end, first = i, whole[np.uint32(i)]
            while first != _MIXED and end < width and whole[np.uint32(end)] == first:
                end += 1
            k, left = 0, 1.0
            red = green = blue = 0.0
            while k < count:
                column = np.uint32(i)
                found, covered = samples[k, column], 1
                while k + covered < count and samples[k + covered, column] == found:
                    covered += 1
                k += covered
                if found < 0:
                    continue
                triangle: Any = np.uint32(found)  # Numba checks a signed index for wrapping round
                if prepared_for[triangle] != row:
                    prepared_for[triangle] = row
                    _prepare(
                        geometry,
                        things,
                        lights,
                        eyes,
                        textures,
                        row,
                        triangle,
                        points,
                        planes,
                        values,
                    )
                thing = geometry.thing_of[triangle]
                texture, alpha = (
                    int(things.surface[row, thing, arrays.TEXTURE]),
                    things.rgba[row, thing, 3],
                )
                if end > i and texture < 0 and alpha >= 1 and len(maps) == 0:
                    _paint_plain(planes, triangle, i + 0.5, j + 0.5, image[j, 3 * i : 3 * end])
                    continue
                for at in range(i, max(end, i + 1)):
                    r, g, b = _colour(planes, triangle, maps, textures, texture, at + 0.5, j + 0.5)
                    if end > i:
                        _mix(image, j, at, alpha * r, alpha * g, alpha * b, 1 - alpha)
                    else:
                        weight = alpha * covered / count
                        red, green, blue = red + weight * r, green + weight * g, blue + weight * b
                        left -= weight
            if left < 1:
                _mix(image, j, i, red, green, blue, left)
            i = max(end, i + 1)


@inner_loop
def paint_sky(eyes: Eyes, textures: Textures, row: int, image: np.ndarray) -> None:
    rays = eyes.rays[row]
    for j in range(image.shape[0]):
        for i in range(image.shape[1]):
            x = rays[0, 0] * (i + 0.5) + rays[0, 1] * (j + 0.5) + rays[0, 2]
            y = rays[1, 0] * (i + 0.5) + rays[1, 1] * (j + 0.5) + rays[1, 2]
            z = rays[2, 0] * (i + 0.5) + rays[2, 1] * (j + 0.5) + rays[2, 2]
            face, u, v = on_cube(x, z, -y)  # the sky's y is up
            colour = sample(textures, eyes.sky, face, u, v, 1.0)
            for channel in range(3):
                image[j, i, channel] = int(255 * colour[channel] + 0.5)
