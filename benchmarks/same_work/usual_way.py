"""PlanarReach and PickCube as most people would write them: one simulation, as a MujocoEnv.

They have our models, controllers, observations and rewards. To their advantage, they check no
action, catch no divergence, and PickCube does without our care near singularities.
"""

import math
from typing import Any

import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv
from gymnasium.spaces import Box

from hylo_envs.tasks.arm import pick_cube
from hylo_envs.tasks.mujoco_task import MujocoTask
from hylo_envs.tasks.planar import planar_reach

Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


class Usual(MujocoEnv):
    ours: MujocoTask

    def __init__(self, frame_skip: int) -> None:
        size = sum(key.size for key in self.ours.state.values())
        space = Box(-np.inf, np.inf, (size,), np.float64)
        super().__init__(str(self.ours.mjcf), frame_skip, space)
        self.action_space = Box(-1, 1, self.ours.action.shape, np.float32)

    def _initialize_simulation(self) -> tuple[mujoco.MjModel, mujoco.MjData]:
        model = self.ours.build_model()
        return model, mujoco.MjData(model)

    def simulate(self, controls: np.ndarray) -> None:
        """Leave the poses up to date, as ours are, with no stage worked out twice."""
        self.data.ctrl = controls
        mujoco.mj_step2(self.model, self.data)
        mujoco.mj_step(self.model, self.data, self.frame_skip - 1)
        mujoco.mj_step1(self.model, self.data)

    def reset_model(self) -> np.ndarray:
        self.arrange()
        mujoco.mj_forward(self.model, self.data)
        observation, self.potential, _ = self.measure()
        return observation

    def arrange(self) -> None:
        raise NotImplementedError

    def measure(self) -> tuple[np.ndarray, float, bool]:
        """Return the observation, the sum whose rise is paid, and success."""
        raise NotImplementedError

    def report(self, penalty: float, failed: bool = False) -> Step:
        before = self.potential
        observation, self.potential, success = self.measure()
        reward = self.potential - before - penalty
        return observation, reward, success or failed, False, {"is_success": success}


class PlanarReach(Usual):
    ours = planar_reach.PlanarReach()

    def __init__(self) -> None:
        super().__init__(frame_skip=2)

    def arrange(self) -> None:
        random = self.np_random
        self.data.qpos = self.data.ctrl = random.uniform((-math.pi / 4, 0.5), (math.pi / 4, 2))
        radius, bearing = random.uniform(0.15, 0.5), random.uniform(0, math.tau)
        self.data.mocap_pos[0, :2] = radius * math.cos(bearing), radius * math.sin(bearing)

    def step(self, action: np.ndarray) -> Step:
        self.simulate(self.data.qpos + 0.1 * action)
        return self.report(0.01)

    def measure(self) -> tuple[np.ndarray, float, bool]:
        data = self.data
        tip, target = data.sensordata[:2], data.mocap_pos[0, :2]
        distance = float(np.linalg.norm(target - tip))
        parts = data.qpos, data.qvel, tip, target, (target - tip) / distance, [distance]
        return np.concatenate(parts), (distance < 0.02) - 10 * distance, distance < 0.02


class PickCube(Usual):
    ours = pick_cube.PickCube()

    def __init__(self) -> None:
        super().__init__(frame_skip=4)
        geometry = self.ours.station.mounts[0].geometry
        first = self.model.joint(f"robot/{geometry.joint_names[0]}")
        self.home, self.low, self.high = (
            geometry.stance.home,
            geometry.low + 0.01,
            geometry.high - 0.01,
        )
        self.angles, self.fingers = np.split(self.data.qpos[first.qposadr[0] :][:9], [7])
        self.dofs = slice(first.dofadr[0], first.dofadr[0] + 7)
        self.closed, self.opened = geometry.gripper.closed, geometry.gripper.open
        self.hand, self.jacobian = (
            self.model.site("robot/hylo_eef").id,
            np.zeros((6, self.model.nv)),
        )
        names = (self.model.sensor(index).name for index in range(self.model.nsensor))
        self.sensed = {name: self.data.sensor(name).data for name in names}

    def arrange(self) -> None:
        random, middle = self.np_random, self.ours.station.middle[0]
        self.angles[:], self.fingers[:] = self.home + random.uniform(-0.04, 0.04, 7), self.opened
        self.data.ctrl = np.r_[self.angles, self.fingers]
        x, y, half_yaw = random.uniform((-0.1, -0.1, -math.pi / 8), (0.1, 0.1, math.pi / 8))
        self.data.qpos[:7] = middle + x, y, 0.02, math.cos(half_yaw), 0, 0, math.sin(half_yaw)
        self.data.mocap_pos[0] = random.uniform(
            (middle - 0.1, -0.1, 0.08), (middle + 0.1, 0.1, 0.2)
        )

    def step(self, action: np.ndarray) -> Step:
        w, x, y, z = self.sensed["eef/quat"]
        down = shortened(np.array([w, z, -y]) * math.copysign(2, x), 0.15)
        twist = np.concatenate([0.04 * action[:3], down])
        mujoco.mj_jacSite(self.model, self.data, self.jacobian[:3], self.jacobian[3:], self.hand)
        jacobian, drift = (
            self.jacobian[:, self.dofs],
            np.linalg.norm(twist) * (self.home - self.angles),
        )
        solved = np.linalg.solve(jacobian @ jacobian.T + 1e-5 * np.eye(6), twist - jacobian @ drift)
        targets = self.angles + shortened(drift + jacobian.T @ solved, 0.15)
        fingers = self.closed + (action[3] + 1) / 2 * (self.opened - self.closed)
        self.simulate(np.concatenate([targets.clip(self.low, self.high), fingers]))
        dropped = bool(self.sensed["cube/pos"][2] < -0.05)
        return self.report(2 * dropped, dropped)

    def measure(self) -> tuple[np.ndarray, float, bool]:
        sensed, target, xyzw = self.sensed, self.data.mocap_pos[0], [1, 2, 3, 0]
        to_cube, to_target = sensed["cube/pos"] - sensed["eef/pos"], target - sensed["cube/pos"]
        grasped = bool(sensed["cube/left"] @ sensed["cube/right"] < -0.5)
        opening = np.mean((self.fingers - self.closed) / (self.opened - self.closed)).clip(0, 1)
        reach, distance, speed, spin = map(
            np.linalg.norm, (to_cube, to_target, sensed["cube/vel"], sensed["cube/spin"])
        )
        success = bool(grasped and distance < 0.025 and speed < 0.05 and spin < 1)
        arm = self.angles, self.data.qvel[self.dofs], sensed["eef/pos"], sensed["eef/quat"][xyzw]
        cube = (
            sensed["cube/pos"],
            sensed["cube/quat"][xyzw],
            sensed["cube/vel"],
            sensed["cube/spin"],
        )
        rest = to_cube, [grasped], target, to_target
        observation = np.concatenate([*arm, sensed["eef/vel"], [opening], *cube, *rest])
        potential = 0.1 / (0.1 + reach) + grasped * (0.5 + 0.4 / (0.1 + distance)) + success
        return observation, float(potential), success


def shortened(vector: np.ndarray, limit: float) -> np.ndarray:
    return vector * (limit / max(np.abs(vector).max(), limit))
