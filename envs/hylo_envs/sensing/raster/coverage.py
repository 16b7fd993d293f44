"""Which triangle is nearest at each sample of an image.

Triangles are rasterised in homogeneous coordinates (Olano and Greer, 1997), so none needs clipping.
"""

import math

import numpy as np

from hylo_envs.sensing.raster.arrays import Geometry, Things
from hylo_envs.sensing.raster.compiling import inlined, inner_loop

_SHORT_RUN = 8  # samples. A shorter run is quicker without vector instructions

type Line = tuple[float, float, float]  # a x + b y + c


@inlined
def placed(
    vertices: np.ndarray, vertex: int, things: Things, row: int, thing: int
) -> tuple[float, float, float]:
    """Return a vertex in the world."""
    scale, turn, origin = things.scale, things.axes, things.position
    x, y = vertices[vertex, 0] * scale[row, thing, 0], vertices[vertex, 1] * scale[row, thing, 1]
    z = vertices[vertex, 2] * scale[row, thing, 2] + vertices[vertex, 3] * scale[row, thing, 3]
    return (
        turn[row, thing, 0] * x
        + turn[row, thing, 1] * y
        + turn[row, thing, 2] * z
        + origin[row, thing, 0],
        turn[row, thing, 3] * x
        + turn[row, thing, 4] * y
        + turn[row, thing, 5] * z
        + origin[row, thing, 1],
        turn[row, thing, 6] * x
        + turn[row, thing, 7] * y
        + turn[row, thing, 8] * z
        + origin[row, thing, 2],
    )


@inlined
def edge(points: np.ndarray, a: int, b: int) -> Line:
    """Return the line through two projected points. Two triangles that share it agree exactly."""
    return (
        points[a, 1] * points[b, 2] - points[a, 2] * points[b, 1],
        points[a, 2] * points[b, 0] - points[a, 0] * points[b, 2],
        points[a, 0] * points[b, 1] - points[a, 1] * points[b, 0],
    )


@inner_loop
def project(
    geometry: Geometry,
    things: Things,
    row: int,
    projection: np.ndarray,
    near: float,
    points: np.ndarray,
) -> None:
    """Write each vertex's four projected values to `points`, and then its place in the image."""
    for thing in range(len(geometry.body_of)):
        if things.rgba[row, thing, 3] > 0:
            shape = things.shape[row, thing]
            for at in range(geometry.first_vertex[shape], geometry.first_vertex[shape + 1]):
                x, y, z = placed(geometry.vertices, at, things, row, thing)
                for i in range(4):
                    points[at, i] = (
                        projection[i, 0] * x
                        + projection[i, 1] * y
                        + projection[i, 2] * z
                        + projection[i, 3]
                    )
                shrink = 1 / max(points[at, 2], near)
                points[at, 4], points[at, 5] = points[at, 0] * shrink, points[at, 1] * shrink


@inlined
def _crossings(line: Line) -> tuple[float, float, float]:
    """Return where a line crosses a row, as a slope and an x, and the side that is outside.

    A level line becomes a steep one, which leaves a row wholly inside or outside.
    """
    across = line[0] if line[0] != 0 else 1e-30 * line[1] + 1e-200
    share = -1 / across
    return line[1] * share, line[2] * share, across


@inlined
def _narrowed(crossings: Line, y: float, left: float, right: float) -> tuple[float, float]:
    x = crossings[0] * y + crossings[1]
    return (max(left, x), right) if crossings[2] < 0 else (left, min(right, x))


@inlined
def _fill(
    nearness: np.ndarray,
    nearest: np.ndarray,
    begin: float,
    step: float,
    limit: float,
    triangle: int,
) -> None:
    """It has no branch, and only 32-bit numbers, so that it is vectorised."""
    begin32, step32, limit32, number = (
        np.float32(begin),
        np.float32(step),
        np.float32(limit),
        np.int32(triangle),
    )
    for i in range(len(nearness)):
        value, old, other = begin32 + step32 * np.float32(np.int32(i)), nearness[i], nearest[i]
        wins = (value > old) & (value <= limit32)
        nearness[i], nearest[i] = value if wins else old, number if wins else other


@inner_loop
def cover(
    geometry: Geometry,
    chosen: np.ndarray,
    points: np.ndarray,
    near: float,
    from_behind: np.bool,
    offsets: np.ndarray,
    nearness: np.ndarray,
    nearest: np.ndarray,
) -> tuple[int, int]:
    """Draw the shapes `chosen`, and return the range of sample rows that they touched.

    A pixel has a row of samples for each of `offsets`, which says how far across it they lie.
    """
    triangles, count = geometry.triangles, len(offsets)
    rows, width = nearness.shape
    first_row, last_row, row_height, limit = rows, 0, 1 / count, 1 / near
    for shape in chosen:
        for triangle in range(geometry.first_triangle[shape], geometry.first_triangle[shape + 1]):
            a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
            if from_behind:
                b, c = c, b
            top, bottom = 0.0, float(rows)
            if min(points[a, 2], points[b, 2], points[c, 2]) > near:
                xa, xb, xc = points[a, 4], points[b, 4], points[c, 4]
                ya, yb, yc = points[a, 5], points[b, 5], points[c, 5]
                top = max(top, np.ceil(min(ya, yb, yc) * count - 0.5))
                bottom = min(bottom, np.ceil(max(ya, yb, yc) * count - 0.5))
                faces_away = (xb - xa) * (yc - ya) >= (xc - xa) * (yb - ya)
                if faces_away | (top >= bottom) | (max(xa, xb, xc) < 0) | (min(xa, xb, xc) > width):
                    continue
            elif max(points[a, 2], points[b, 2], points[c, 2]) <= near:
                continue
            one, two, three = edge(points, b, c), edge(points, c, a), edge(points, a, b)
            volume = one[0] * points[a, 0] + one[1] * points[a, 1] + one[2] * points[a, 2]
            if not volume < 0:
                continue
            da, db, dc = points[a, 3] / volume, points[b, 3] / volume, points[c, 3] / volume
            per_x = one[0] * da + two[0] * db + three[0] * dc
            per_y = one[1] * da + two[1] * db + three[1] * dc
            at_origin = one[2] * da + two[2] * db + three[2] * dc
            first_row, last_row = min(first_row, int(top)), max(last_row, int(bottom))
            one, two, three = _crossings(one), _crossings(two), _crossings(three)
            for row in range(int(top), int(bottom)):
                y, offset = (row + 0.5) * row_height, offsets[np.uint32(row & (count - 1))]
                left, right = _narrowed(one, y, 0.0, float(width))
                left, right = _narrowed(two, y, left, right)
                left, right = _narrowed(three, y, left, right)
                if not left < right:
                    continue
                start, stop = math.ceil(left - offset), math.ceil(right - offset)
                begin = per_x * (start + offset) + per_y * y + at_origin
                if stop - start < _SHORT_RUN:
                    for column in range(start, stop):
                        here = np.uint32(row), np.uint32(column)
                        if nearness[here] < begin <= limit:
                            nearness[here], nearest[here] = begin, triangle
                        begin += per_x
                else:
                    _fill(
                        nearness[row, start:stop],
                        nearest[row, start:stop],
                        begin,
                        per_x,
                        limit,
                        triangle,
                    )
    return first_row, last_row
