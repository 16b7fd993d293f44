"""The passes that make a frame: shadows, what is opaque, what is see-through, and depth."""

import numpy as np

from hylo_envs.sensing.raster.arrays import Eyes, Geometry, Lights, Things
from hylo_envs.sensing.raster.compiling import kernel
from hylo_envs.sensing.raster.coverage import cover, project
from hylo_envs.sensing.raster.shading import blend, count_values, paint_sky
from hylo_envs.sensing.raster.textures import Textures

# How far across a pixel each of its samples is, from the top down.
CENTRE, ROTATED_GRID = np.array([0.5]), np.array([0.625, 0.125, 0.875, 0.375])
_NEAREST_CASTER = 1e-6  # m
_FRONTS, _BACKS = np.False_, np.True_  # with Python's own, Numba would compile `cover` for each


@kernel
def draw_colours(
    geometry: Geometry,
    things: Things,
    lights: Lights,
    eyes: Eyes,
    textures: Textures,
    offsets: np.ndarray,
    rows: np.ndarray,
    images: np.ndarray,
) -> None:
    """Draw these `rows` into `images`, which are black."""
    _, height, width, _ = images.shape
    count, side = len(offsets), lights.map_side
    flat = images.reshape(len(images), height, 3 * width)
    points = np.empty((len(geometry.vertices), 6))
    planes = np.empty((len(geometry.triangles), count_values(lights), 3))
    values, whole = np.empty(planes.shape[1]), np.empty(width, np.int32)  # for `blend` to work in
    prepared_for = np.full(len(geometry.triangles), -1, np.int32)
    nearness, nearest = (
        np.empty((height * count, width), np.float32),
        np.empty((height * count, width), np.int32),
    )
    maps = np.empty((lights.projections.shape[1], side, side), np.float32)
    casters, centre = np.empty((side, side), np.int32), np.full(1, 0.5)
    for row in rows:
        alpha, shapes = things.rgba[row, :, 3], things.shape[row]
        for lamp in range(len(maps)):
            maps[lamp].fill(0)
            project(geometry, things, row, lights.projections[row, lamp], _NEAREST_CASTER, points)
            solid = shapes[(alpha >= 1) & geometry.casts_shadow]
            # From behind, so that no lit face is in its own shadow.
            cover(geometry, solid, points, _NEAREST_CASTER, _BACKS, centre, maps[lamp], casters)
        if eyes.sky >= 0:
            paint_sky(eyes, textures, row, images[row])
        project(geometry, things, row, eyes.projections[row], eyes.near, points)
        nearness.fill(1 / eyes.far)
        nearest.fill(-1)
        glass = np.flatnonzero((alpha > 0) & (alpha < 1))
        distances = np.array(
            [np.sum((things.position[row, i] - eyes.position[row]) ** 2) for i in glass]
        )
        layer = shapes[alpha >= 1]
        for layers_left in range(len(glass), -1, -1):
            top, bottom = cover(
                geometry, layer, points, eyes.near, _FRONTS, offsets, nearness, nearest
            )
            blend(
                geometry, things, lights, eyes, textures, row, points, maps, planes, values,
                whole, prepared_for, nearest, flat[row], top // count, -(-bottom // count),
            )  # fmt: skip
            if layers_left:  # the farthest that is left
                nearest[top:bottom].fill(-1)
                farthest = distances.argmax()
                layer, distances[farthest] = shapes[glass[farthest : farthest + 1]], -1


@kernel
def draw_depths(
    geometry: Geometry,
    things: Things,
    eyes: Eyes,
    rows: np.ndarray,
    depths: np.ndarray,
    bodies: np.ndarray,
) -> None:
    """Write the depth and the body at the centre of each pixel."""
    points, centre = np.empty((len(geometry.vertices), 6)), np.full(1, 0.5)
    for row in rows:
        depth, body = depths[row], bodies[row]  # at first, the nearness and the triangle
        depth.fill(1 / eyes.far)
        body.fill(-1)
        project(geometry, things, row, eyes.projections[row], eyes.near, points)
        seen = things.shape[row][things.rgba[row, :, 3] > 0]
        cover(geometry, seen, points, eyes.near, _FRONTS, centre, depth, body)
        for j in range(depth.shape[0]):
            for i in range(depth.shape[1]):
                is_hit = body[j, i] >= 0
                depth[j, i] = 1 / depth[j, i] if is_hit else 0
                body[j, i] = geometry.body_of[geometry.thing_of[body[j, i]]] if is_hit else -1
