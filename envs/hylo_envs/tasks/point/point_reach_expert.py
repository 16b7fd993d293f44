"""Solves PointReach: it heads for where it last saw the goal, and searches until it has seen it."""

from collections.abc import Mapping

import numpy as np

from hylo_envs.engine.expert import Expert
from hylo_envs.tasks.point.point_reach import MAX_SPEED, PERIOD

STRIDE = MAX_SPEED * PERIOD  # m: how far an action of 1 moves the place where the point would stop
# Four lanes, which pass within 0.25 m of every place where a random goal can lie.
SWEEP = np.array([[1, -1, -1, 1, 1, -1, -1, 1], [3, 3, 1, 1, -1, -1, -3, -3]]).T * (0.66, 0.2)


class PointReachExpert(Expert):
    _last_pos = np.empty((0, 2))

    def __call__(self, state: Mapping[str, np.ndarray], starts: np.ndarray) -> np.ndarray:
        pos, vel = state["pos"], state["vel"]
        self._forget_old_episodes(pos, vel, starts)
        visible = state["goal_visible"][:, 0] > 0
        self._goal[visible] = state["goal"][visible]
        self._seen |= visible
        stop = pos + PERIOD * vel  # the velocity halves each step, so it coasts this far
        self._leg += np.abs(self._waypoint() - stop).max(axis=1) < STRIDE / 10
        target = np.where(self._seen[:, None], self._goal, self._waypoint())
        return ((target - stop) / STRIDE).clip(-1, 1)

    def _waypoint(self) -> np.ndarray:
        return SWEEP[self._leg % len(SWEEP)] * self._corner

    def _forget_old_episodes(self, pos: np.ndarray, vel: np.ndarray, starts: np.ndarray) -> None:
        if pos.shape != self._last_pos.shape:
            self._goal, self._corner = np.zeros_like(pos), np.ones_like(pos)
            self._seen, self._leg = np.zeros(len(pos), bool), np.zeros(len(pos), np.intp)
            starts = np.ones(len(pos), bool)
        else:  # only a reset moves the point and leaves it at rest, so `starts` may be left out
            starts = starts | ((pos != self._last_pos).any(axis=1) & ~vel.any(axis=1))
        self._last_pos = pos.copy()
        self._seen[starts], self._leg[starts] = False, 0
        nearest_corners = np.copysign(1, pos)
        self._corner[starts] = nearest_corners[starts]
