"""Finds where a hand that points down, and closes along y, can hold a shape."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from hylo_envs.control.controllers import rotations
from hylo_envs.robots.grippers import Gripper
from hylo_envs.robots.objects import Shape

_POINTS = 2500
_GRID = 0.008  # m between the grasps that are tried
_FINGER_HALF_WIDTH, _FINGER_THICKNESS, _BELOW_THE_HAND = 0.012, 0.016, 0.01  # m
_PALM = 0.035, 0.11  # m to each side, along x and y
_LEEWAY = 0.005  # m between an open finger and the shape


class Grasp(NamedTuple):
    offset: np.ndarray  # m from the centre of mass to the hand
    opening: float  # m between the fingers, on the way down
    span: float  # m of the shape between them


class GraspFinder:
    def __init__(self, shape: Shape, gripper: Gripper) -> None:
        self._width, self._depth = gripper.width, gripper.depth
        self._points, self._normals = _surface(shape.pieces)
        self._find = functools.lru_cache(1024)(self._search)

    def __call__(self, xyzw: np.ndarray) -> Grasp:
        """Return the best grasp at this orientation. Similar orientations share one."""
        return self._find(tuple(np.round(xyzw * np.copysign(25, xyzw[3])).tolist()))

    def _search(self, xyzw: tuple[float, ...]) -> Grasp:
        turn = rotations().decode(np.array([xyzw]), "quat_xyzw").as_matrix()[0]
        points, facing = self._points @ turn.T, self._normals @ turn[1]
        order = points[:, 1].argsort()
        points, facing = points[order], facing[order]
        low, high = points.min(axis=0), points.max(axis=0)
        best = np.inf, Grasp(np.zeros(3), self._width, self._width / 2)
        for x in _GRID * np.arange(np.ceil(low[0] / _GRID), high[0] / _GRID):
            near = np.abs(points[:, 0] - x)
            between, below_palm = near < _FINGER_HALF_WIDTH, points[near < _PALM[0]]
            for z in np.arange(high[2] - 0.004, low[2] + _BELOW_THE_HAND - 0.004, -_GRID):
                passed = between & (points[:, 2] > z - _BELOW_THE_HAND)
                for cost, y, *widths in self._pinches(points[passed, 1], facing[passed]):
                    beside = np.abs(below_palm[:, 1] - y) < _PALM[1]
                    if below_palm[beside, 2].max() < z - _BELOW_THE_HAND + self._depth - _LEEWAY:
                        # Near the centre of mass, so that it hangs level, and not by its very top.
                        cost += abs(x) + 0.3 * abs(y) + 0.25 * abs(z)
                        best = min(
                            best, (cost, Grasp(np.array([x, y, z]), *widths)), key=lambda b: b[0]
                        )
        return best[1]

    def _pinches(
        self, ys: np.ndarray, facing: np.ndarray
    ) -> list[tuple[float, float, float, float]]:
        """Return a cost, a middle, an opening and a span for each stretch with room beside it."""
        gaps = np.diff(ys, prepend=-np.inf, append=np.inf)
        ends, found = np.flatnonzero(gaps > _FINGER_THICKNESS + 2 * _LEEWAY).tolist(), []
        for first, beyond in {*itertools.pairwise(ends), (0, len(ys))} if len(ys) > 5 else ():
            part, sides = ys[first:beyond], facing[first:beyond]
            if (span := part[-1] - part[0]) < self._width - 2 * _LEEWAY:
                # Faces that look at the fingers squarely don't slip out.
                square = sides[part > part[-1] - 0.002].max() - sides[part < part[0] + 0.002].min()
                room = (min(gaps[first], gaps[beyond]) - _FINGER_THICKNESS) / 2
                opening = min(self._width, span + 2 * min(room, 0.02))
                cost = 0.04 * (2 - square) + 0.3 * span + 0.5 * max(0.02 - (opening - span), 0)
                found.append((cost, (part[0] + part[-1]) / 2, opening, span))
        return found


def _surface(pieces: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return points that are spread over the pieces, and the normal at each."""
    import trimesh

    hulls = trimesh.util.concatenate([trimesh.convex.convex_hull(piece) for piece in pieces])
    points, faces = trimesh.sample.sample_surface(hulls, _POINTS, seed=0)[:2]
    return np.asarray(points), hulls.face_normals[faces]
