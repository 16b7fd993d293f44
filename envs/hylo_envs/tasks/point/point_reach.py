"""A point moves to a goal in a square. Some tasks push the point, and some hide the goal."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from hylo_core import ActionSemantics, BoxSpace, ConfigError, Contract, Goal, TaskSpec
from hylo_core.protocol.errors import unknown
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Term
from hylo_envs.engine.task import Arrays, Key, Outcome, Task, TaskParams, TermValues
from hylo_envs.tasks.point.point_reach_camera import draw

PERIOD = 0.05  # s
MAX_SPEED = 0.5  # m/s, along each axis
SPREAD = 0.8  # m: starts and random goals lie within this of the centre, along each axis
TOLERANCE = 0.05  # m

type Coordinate = Annotated[float, Field(ge=-1, le=1)]


def _task(name: str, instruction: str, max_steps: int = 120, **params: object) -> TaskSpec:
    return TaskSpec(
        id=f"testing/{name}",
        version="1",
        instruction=instruction,
        max_steps=max_steps,
        params=params,
    )


class Push(Contract):
    model_config = TaskParams.model_config

    step: PositiveInt  # counting from 1
    velocity: tuple[float, float]  # m/s


class HarnessPush(Push):
    step: NonNegativeInt


class PointReach(Task):
    name = "testing.point_reach"
    expert = "hylo_envs.tasks.point.point_reach_expert:PointReachExpert"
    control_hz = 1 / PERIOD
    tasks = (
        _task("reach_fixed", "Move to the goal.", goal=[0.5, 0.5]),
        _task("reach_random", "Move to the goal.", goal="random"),
        _task(
            "reach_push",
            "Move to the goal, despite a push.",
            goal="random",
            push={"step": 15, "velocity": [0.6, -0.6]},
        ),
        _task(
            "reach_remembered",
            "Move to where the goal was shown.",
            goal="random",
            goal_visible_steps=3,
        ),
        _task(
            "revisit_landmark",
            "Find the landmark and move to it.",
            max_steps=300,
            goal=[-0.6, 0.4],
            sense_radius=0.25,
        ),
    )
    state = {"pos": Key(2, "m"), "vel": Key(2, "m/s"), "goal": Key(2, "m"), "goal_visible": Key(1)}
    action = BoxSpace.unit(
        2,
        ActionSemantics(
            control_mode="planar_vel",
            frame="world",
            dim_labels=("vx", "vy"),
            max_step=(MAX_SPEED,) * 2,
        ),
    )
    reward_terms = {"distance": Term(-1.0)}
    privileged = {"goal": Key(2, "m"), "pos": Key(2, "m"), "distance": Key(1, "m")}
    secret_info = ("distance",)  # it would give a hidden goal away
    client_keywords = ("preset",)
    goal = Goal(achieved="pos", desired="goal", tolerance=TOLERANCE, visible="goal_visible")
    cameras = ("top",)
    _first_step = 1  # as a push counts them. The Hylo harness counts from 0
    _tells_hidden_distance = False

    class Params(TaskParams):
        goal: tuple[Coordinate, Coordinate] | Literal["random"] = "random"  # m
        # m, along an axis, from the start to a random goal: more than a push moves the point.
        least_distance: Annotated[float, Field(ge=0, le=SPREAD)] = 0
        push: Push | None = None
        goal_visible_steps: NonNegativeInt | None = None  # observations, the reset's included
        sense_radius: PositiveFloat | None = None  # m: the goal is hidden from further away

    class _HarnessParams(Params):
        push: HarnessPush | None = None

    def __init__(self, preset: str | None = None) -> None:
        if preset not in (None, "harness"):
            raise ConfigError(unknown("preset", preset, ["harness"]))
        if preset:
            self._first_step, self.Params = 0, self._HarnessParams  # type: ignore[misc]
            self._tells_hidden_distance = True

    def setup(self) -> None:
        self.pos, self.vel = self.array("pos", 2), self.array("vel", 2)
        self.target = self.array("goal", 2)
        self.push_step, self.push_vel = self.array("push_step"), self.array("push_vel", 2)
        self.visible_steps = self.array("goal_visible_steps")
        self.sense_radius = self.array("sense_radius")
        # The same points as (n,) complex numbers, which NumPy measures and selects in one call.
        self.pos_z, self.target_z = self.pos.view(complex)[:, 0], self.target.view(complex)[:, 0]

    def start(self, slots: np.ndarray, params: Params, random: Random) -> None:
        self.pos[slots] = random.uniform(-SPREAD, SPREAD, size=2)
        is_random = params.goal == "random"
        self.target[slots] = random.uniform(-SPREAD, SPREAD, size=2) if is_random else params.goal
        if is_random and params.least_distance:
            offsets = self.target[slots] - self.pos[slots]
            near = slots[np.abs(offsets).max(axis=1) < params.least_distance]
            towards_centre = np.copysign(params.least_distance, -self.pos[near])
            self.target[near] = self.pos[near] + towards_centre
        if params.push:
            self.push_step[slots], self.push_vel[slots] = params.push.step, params.push.velocity
        shown_for = params.goal_visible_steps
        self.visible_steps[slots] = np.inf if shown_for is None else shown_for
        self.sense_radius[slots] = params.sense_radius or np.inf

    def act(self, actions: np.ndarray) -> None:
        self.vel += 0.5 * (MAX_SPEED * actions - self.vel)
        pushed = (self.steps + self._first_step == self.push_step).nonzero()[0]
        if len(pushed):
            self.vel[pushed] += self.push_vel[pushed]
        np.fmin(np.fmax(self.pos + PERIOD * self.vel, -1.0), 1.0, self.pos)

    def observe(self) -> Arrays:
        visible = self._visible()
        # Not a product with the mask: the sign of a zero would give the goal's quadrant away.
        shown = np.where(visible, self.target_z, 0)
        return {
            "pos": self.pos,
            "vel": self.vel,
            "goal": shown[:, None].view(float),
            "goal_visible": visible[:, None].astype(float),
        }

    def evaluate(self, state: Arrays) -> Outcome:
        distance = self._distance()
        is_told = self._tells_hidden_distance or state["goal_visible"][:, 0] > 0
        return Outcome(distance < TOLERANCE, {"distance": np.where(is_told, distance, np.inf)})

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        return {"distance": self._distance()}

    def privileged_state(self) -> Arrays:
        return {"goal": self.target, "pos": self.pos, "distance": self._distance()[:, None]}

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        points, goals = self.pos[slots], self.target[slots]
        return draw(width, height, points, goals, self._visible()[slots], TOLERANCE)

    def _distance(self) -> np.ndarray:
        return np.abs(self.target_z - self.pos_z)

    def _visible(self) -> np.ndarray:
        return (self.steps < self.visible_steps) & (self._distance() < self.sense_radius)
