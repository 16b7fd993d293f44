"""Solves PlanarReach by inverse kinematics."""

import math
from collections.abc import Mapping

import numpy as np

from hylo_envs.engine.expert import Expert
from hylo_envs.tasks.planar.planar_reach import MAX_STEP

UPPER_ARM, FOREARM = 0.30, 0.25  # m
BRAKING_TIME = 0.06  # s: aim from where the joints will be, so that they don't overshoot


class PlanarReachExpert(Expert):
    def __call__(self, state: Mapping[str, np.ndarray], starts: np.ndarray) -> np.ndarray:
        x, y = state["target_pos"].T
        is_harness = "qpos" in state  # its commands add up, so it needs a gentler hand
        angles = state["qpos" if is_harness else "joint_pos"]
        cosine = (x**2 + y**2 - UPPER_ARM**2 - FOREARM**2) / (2 * UPPER_ARM * FOREARM)
        elbow = np.copysign(np.arccos(cosine.clip(-1, 1)), angles[:, 1])
        bend = np.arctan2(FOREARM * np.sin(elbow), UPPER_ARM + FOREARM * np.cos(elbow))
        error = np.stack([np.arctan2(y, x) - bend, elbow], axis=1) - angles
        error[:, 0] = (error[:, 0] + math.pi) % math.tau - math.pi  # the short way round
        if is_harness:
            return (6 * error - 0.3 * state["qvel"]).clip(-1, 1)
        actions = (error - BRAKING_TIME * state["joint_vel"]) / MAX_STEP
        return actions.clip(-1, 1)
