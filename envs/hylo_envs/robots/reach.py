"""Where an arm can work: a pose to start in, and the distance and the scale of the tasks."""

import itertools
import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hylo_core import ConfigError
from hylo_core.formats.cache import cached
from hylo_envs.robots.robot import Robot
from hylo_envs.robots.skeleton import Skeleton

HALF_TURN = np.diag([-1.0, -1.0, 1.0])  # swaps the fingers
FULL_DISTANCE = 0.5  # m from the base to the middle of the work, at full scale
_HOME_HEIGHTS = (0.2, 0.15, 0.12)  # m, the best first. A small arm can't point down from high up
_DOWN = np.diag([1.0, -1.0, -1.0])  # the hand's axes: z is where it points, y how it closes
_SEARCHES = 12
# The corners of the space that the tasks use, from the middle of the work, at full scale.
_IN_THE_AIR = list(itertools.product((0.15, -0.15), (0.25, 0, -0.25), (0.35, 0.05)))
_ON_THE_TABLE = list(itertools.product((0.13, -0.13), (0.16, -0.16), (0.08, 0.02)))


class Stance(NamedTuple):
    home: np.ndarray  # rad
    axes: np.ndarray  # the hand's, in the frame of the tool's site
    work_distance: float  # m
    scale: float
    must_tilt: bool = False  # to reach some of the work


class Reach:
    """An arm whose base is at the origin, and whose hand has `axes` in the frame of `site`."""

    def __init__(self, skeleton: Skeleton, joints: list[int], site: int, axes: np.ndarray) -> None:
        self._skeleton, self._joints, self._site = skeleton, joints, site
        self._choices = axes, axes @ HALF_TURN
        self.low, self.high = limits(skeleton, joints)
        self._middle, self._span = (self.low + self.high) / 2, self.high - self.low

    def stance(self, robot: Robot, size: float, hand_size: float) -> Stance:
        """`size` is a first guess of the scale, and `hand_size` the most that the gripper holds."""
        if robot.home is not None:
            self._check_home(np.array(robot.home))
        if robot.is_fully_named:
            distance, scale = robot.work_distance or FULL_DISTANCE, robot.scale or 1.0
            for stance in self._stances(robot, distance, scale, _SEARCHES):
                return stance._replace(must_tilt=len(self._joints) < 6)

        def search(file: Path) -> None:
            home, axes, *layout = self._fit_layout(robot, size, hand_size)
            file.write_text(json.dumps([home.tolist(), axes is self._choices[1], *layout]))

        data = self._skeleton.pose(self._joints, 0)
        frames = data.xanchor[self._joints], data.xaxis[self._joints], data.site_xpos[self._site]
        hand = data.site_xmat[self._site].reshape(3, 3) @ self._choices[0]
        facts = [np.round(each, 6).tolist() for each in (*frames, hand, self.low, self.high)]
        wishes = robot.home, robot.work_distance, robot.scale, size, hand_size
        file = cached("stances-1", repr((facts, wishes)).encode(), search)
        home, is_turned, *layout = json.loads(file.read_text())
        return Stance(np.array(home), self._choices[is_turned], *layout)

    def _check_home(self, home: np.ndarray) -> None:
        if len(home) != len(self.low):
            raise ConfigError(f"robot.home has {len(home)} angles for {len(self.low)} joints.")
        if ((home < self.low) | (home > self.high)).any():
            raise ConfigError(f"robot.home must lie between {self.low} and {self.high}.")

    def _fit_layout(self, robot: Robot, size: float, hand_size: float) -> Stance:
        """Return the largest layout that the arm reaches all over."""
        for distance, scale in dict.fromkeys(_layouts(robot, size, hand_size)):
            is_given = robot.work_distance and robot.scale
            for stance in self._stances(robot, distance, scale, searches=6):
                if is_given or (
                    self._covers(stance, _ON_THE_TABLE)
                    and self._covers(stance, _IN_THE_AIR, turn=0)
                ):
                    must_tilt = len(self._joints) < 6 or not self._covers(stance, _IN_THE_AIR)
                    return stance._replace(must_tilt=must_tilt)
        where = f"{robot.work_distance} m from its base" if robot.work_distance else "at any scale"
        raise ConfigError(
            f"The robot can't point its hand down all over the table, {where}. Change "
            "robot.work_distance or robot.scale. With both and robot.home, nothing is searched for."
        )

    def _stances(
        self, robot: Robot, distance: float, scale: float, searches: int
    ) -> Iterator[Stance]:
        """Yield poses that point down above the work, the best first."""
        if robot.home is not None:
            home, work = np.array(robot.home), (distance, 0, 0)
            axes = min(self._choices, key=lambda axes: np.linalg.norm(self._miss(home, axes, work)))
            yield Stance(home, axes, distance, scale)
            return
        shares = np.random.default_rng(0).uniform(-0.3, 0.3, (searches, len(self._span)))
        for height in _HOME_HEIGHTS:
            point = distance, 0, height * scale
            found = [
                Stance(self._solve(guess, axes, point), axes, distance, scale)
                for guess in self._middle + self._span * shares
                for axes in self._choices
            ]
            good = [each for each in found if np.linalg.norm(self._miss(*each[:2], point)) < 0.02]
            if good:
                yield from sorted(good, key=self._awkwardness)[:3]
                return

    def _awkwardness(self, stance: Stance) -> float:
        """A high elbow clears the table, and angles in mid-range leave room to move."""
        heights = self._skeleton.pose(self._joints, stance.home).xanchor[self._joints, 2]
        off_middle = (((stance.home - self._middle) / self._span) ** 2).sum()
        return round(float(off_middle - heights.sum() / stance.scale), 3)

    def _covers(
        self, stance: Stance, corners: Iterable[tuple[float, ...]], turn: float = 1
    ) -> bool:
        for corner in corners:
            # A little further, since an arm that is stretched out is slow to get there.
            point = np.add(np.multiply(corner, 1.05 * stance.scale), (stance.work_distance, 0, 0))
            angles = self._solve(stance.home, stance.axes, point, turn, stance.home)
            miss = self._miss(angles, stance.axes, point, turn)
            is_near = np.linalg.norm(miss[:3]) < 0.004 * stance.scale
            clears_table = self._skeleton.data.xanchor[self._joints[2:-1], 2].min() > 0
            if not (is_near and np.linalg.norm(miss[3:]) < 0.03 and clears_table):
                return False
        return True

    def _miss(
        self, angles: np.ndarray, axes: np.ndarray, point: object, turn: float = 1.0
    ) -> np.ndarray:
        """How far the hand is from pointing down at `point`. `turn` weighs its orientation."""
        data = self._skeleton.pose(self._joints, angles)
        tilt = data.site_xmat[self._site].reshape(3, 3) @ axes - _DOWN
        return np.concatenate([data.site_xpos[self._site] - point, turn * tilt.ravel()])

    def _solve(
        self,
        guess: np.ndarray,
        axes: np.ndarray,
        point: object,
        turn: float = 1.0,
        near: np.ndarray | None = None,
    ) -> np.ndarray:
        from scipy.optimize import least_squares  # slow to import, and seldom needed

        rest, pull = (self._middle, 0.02) if near is None else (near, 0.005)

        def residuals(angles: np.ndarray) -> np.ndarray:
            miss = self._miss(angles, axes, point, turn)
            return np.concatenate([miss, pull * (angles - rest) / self._span])

        fit = least_squares(residuals, guess, bounds=(self.low, self.high))
        # Rounded, so that every platform finds the same home.
        return fit.x.round(3).clip(self.low, self.high)


def limits(skeleton: Skeleton, joints: list[int]) -> np.ndarray:
    """Return the joints' lowest angles and their highest. One with no limit gets two turns."""
    model = skeleton.model
    return np.where(
        model.jnt_limited[joints, None], model.jnt_range[joints], (-math.tau, math.tau)
    ).T


def quarter_turns(skeleton: Skeleton, joints: list[int]) -> int:
    """Return how often to turn the base left, if its first joint would face +x only at a limit."""
    low, high = limits(skeleton, joints)
    poses = np.random.default_rng(0).uniform(low, high, (512, len(joints)))
    poses[:, 0] = (low[0] + high[0]) / 2
    wrists = np.array(
        [skeleton.pose(joints, pose).xanchor[joints[-1], :2].copy() for pose in poses]
    )
    ways = wrists - skeleton.data.xanchor[joints[0], :2]
    x, y = ways.mean(axis=0)
    has_a_front = math.hypot(x, y) > 0.15 * np.linalg.norm(ways, axis=1).mean()
    spare = (high[0] - low[0]) / 2 - abs(heading := math.atan2(y, x))
    return round(-heading / (math.pi / 2)) if has_a_front and spare < 1 else 0


def _layouts(robot: Robot, size: float, hand_size: float) -> Iterator[tuple[float, float]]:
    """Yield work distances with their scales, the largest first."""
    for shrunk in size * 0.9 ** np.arange(9):
        for share in (1, 0.85, 1.2):
            yield (
                robot.work_distance or round(float(FULL_DISTANCE * share * shrunk), 2),
                robot.scale or round(float(min(shrunk, hand_size)), 2),
            )
