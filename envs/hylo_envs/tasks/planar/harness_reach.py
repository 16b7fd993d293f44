"""The planar arm as the Hylo harness has it: PlanarReach's `preset="harness"`."""

import math

import mujoco
import numpy as np

from hylo_core import ActionSemantics, BoxSpace, Goal
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import Term
from hylo_envs.engine.task import Arrays, Key, Outcome, TermValues
from hylo_envs.tasks.planar.planar_reach import TOLERANCE, PlanarReach

MAX_STEP = 0.05  # rad
_ELBOW_LIMIT = 2.8  # rad
_LINK_RADIUS, _LINK_MASSES = 0.02, {"upper_arm": 0.5, "forearm": 0.3}  # m, kg


class HarnessReach(PlanarReach):
    control_hz = 20
    state = {
        "qpos": Key(2, "rad"),
        "qvel": Key(2, "rad/s"),
        "tip_pos": Key(2, "m"),
        "target_pos": Key(2, "m"),
    }
    action = BoxSpace.unit(
        2,
        ActionSemantics(
            control_mode="joint_delta", dim_labels=("j1", "j2"), max_step=(MAX_STEP,) * 2
        ),
    )
    reward_terms = {"distance": Term(-1.0)}
    privileged = {"qpos": Key(2, "rad"), "ctrl": Key(2, "rad"), "target": Key(2, "m")}
    goal = Goal(achieved="tip_pos", desired="target_pos", tolerance=TOLERANCE)

    def build_model(self) -> mujoco.MjModel:
        spec = mujoco.MjSpec.from_file(str(self.mjcf))
        for name, mass in _LINK_MASSES.items():
            link = spec.body(name).geoms[0]
            link.mass, link.size[0] = mass, _LINK_RADIUS
        return spec.compile()

    def start(self, slots: np.ndarray, params: PlanarReach.Params, random: Random) -> None:
        self.physics.qpos[slots] = self.physics.ctrl[slots] = random.uniform(-0.5, 0.5, size=2)
        anywhere = random.uniform(0.15, 0.5) * np.exp(1j * random.uniform(0, math.tau))
        self.target_z[slots, 0] = complex(*params.target) if params.target else anywhere

    def act(self, actions: np.ndarray) -> None:
        targets = self.physics.ctrl
        targets += MAX_STEP * actions  # from the last command, and not the measured angles
        targets[:, 1] = targets[:, 1].clip(-_ELBOW_LIMIT, _ELBOW_LIMIT)

    def observe(self) -> Arrays:
        qpos, qvel = self.physics.qpos, self.physics.qvel
        return {"qpos": qpos, "qvel": qvel, "tip_pos": self.tip, "target_pos": self.target}

    def evaluate(self, state: Arrays) -> Outcome:
        distance = np.abs(self.target_z - self.tip_z)[:, 0]
        return Outcome(distance < TOLERANCE, {"distance": distance})

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        return {"distance": outcome.info["distance"]}

    def privileged_state(self) -> Arrays:
        return {"qpos": self.physics.qpos, "ctrl": self.physics.ctrl, "target": self.target}
