"""A two-link arm moves its tip to a target in the plane."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core import ActionSemantics, BoxSpace, ConfigError, Goal, TaskSpec
from hylo_core.batch.factories import load
from hylo_core.protocol.errors import unknown
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Gain, Term
from hylo_envs.engine.simulator import Engine
from hylo_envs.engine.task import Arrays, Key, Outcome, TaskParams, TermValues
from hylo_envs.tasks.mujoco_task import MujocoTask

MAX_STEP = 0.1  # rad
TOLERANCE = 0.02  # m
_PRESETS = {"harness": "hylo_envs.tasks.planar.harness_reach:HarnessReach"}


def _task(name: str, **params: object) -> TaskSpec:
    instruction = "Move the tip of the arm to the red target."
    return TaskSpec(id=name, version="1", instruction=instruction, max_steps=150, params=params)


class PlanarReach(MujocoTask):
    name = "mujoco.planar_reach"
    mjcf = Path(__file__).with_suffix(".xml")
    expert = "hylo_envs.tasks.planar.planar_reach_expert:PlanarReachExpert"
    control_hz = 50
    usual_renderer = "batch"
    cameras = ("top",)
    client_keywords = ("preset",)
    tasks = (
        _task("mujoco/planar_reach_random"),
        _task("mujoco/planar_reach_fixed", target=[0.35, 0.2]),
    )
    state = {
        "joint_pos": Key(2, "rad"),
        "joint_vel": Key(2, "rad/s"),
        "eef_pos": Key(2, "m"),
        "target_pos": Key(2, "m"),
        "target_direction": Key(2, "unit vector"),
        "target_distance": Key(1, "m"),
    }
    action = BoxSpace.unit(
        2,
        ActionSemantics(
            control_mode="joint_delta", dim_labels=("shoulder", "elbow"), max_step=(MAX_STEP,) * 2
        ),
    )
    reward_terms = {"distance": Gain(-10.0), "success": Gain(1.0), "time": Term(-0.01)}
    privileged = {"joint_target": Key(2, "rad"), "target_pos": Key(2, "m")}
    goal = Goal(
        achieved="eef_pos",
        desired="target_pos",
        tolerance=TOLERANCE,
        derived=("target_direction", "target_distance"),
    )

    class Params(TaskParams):
        target: tuple[float, float] | None = None  # m; drawn at random if None

    def __init__(self, preset: str | None = None) -> None:
        if preset is not None:
            raise ConfigError(unknown("preset", preset, _PRESETS))

    @classmethod
    def make_simulator(cls, batch_size: int, **keywords: Any) -> Engine:
        if cls is PlanarReach and keywords.get("preset") in _PRESETS:
            return load(_PRESETS[keywords.pop("preset")]).make_simulator(batch_size, **keywords)
        return super().make_simulator(batch_size, **keywords)

    def setup(self) -> None:
        self.tip = self.physics.sensor("tip")[:, :2]
        self.target = self.physics.mocap_pos[:, 0, :2]
        # The same points as (n, 1) complex numbers, which NumPy measures in one call.
        self.tip_z, self.target_z = self.tip.view(complex), self.target.view(complex)

    def start(self, slots: np.ndarray, params: Params, random: Random) -> None:
        angles = random.uniform((-math.pi / 4, 0.5), (math.pi / 4, 2.0), size=2)
        self.physics.qpos[slots] = self.physics.ctrl[slots] = angles
        anywhere = random.uniform(0.15, 0.5) * np.exp(1j * random.uniform(0, math.tau))
        self.target_z[slots, 0] = complex(*params.target) if params.target else anywhere

    def act(self, actions: np.ndarray) -> None:
        # From the measured angles, not the last command, so the observation is a Markov state.
        np.add(self.physics.qpos, MAX_STEP * actions, self.physics.ctrl)

    def observe(self) -> Arrays:
        offset = self.target_z - self.tip_z
        return {
            "joint_pos": self.physics.qpos,
            "joint_vel": self.physics.qvel,
            "eef_pos": self.tip,
            "target_pos": self.target,
            "target_direction": np.sign(offset).view(float),
            "target_distance": np.abs(offset),
        }

    def evaluate(self, state: Arrays) -> Outcome:
        distance = state["target_distance"][:, 0]
        return Outcome(distance < TOLERANCE, {"distance": distance})

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        return {"distance": outcome.info["distance"], "success": outcome.success, "time": 1.0}

    def privileged_state(self) -> Arrays:
        return {"joint_target": self.physics.ctrl, "target_pos": self.target}
