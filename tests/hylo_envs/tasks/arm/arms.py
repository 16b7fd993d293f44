"""Making arm batches, driving them, and looking inside them."""

import functools

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

import hylo_gym
from hylo_envs.control.controllers import CONTROLLERS
from tests.rollouts import task_of

REACH, PUSH, PICK, STACK, DRAWER, PEG = IDS = [
    f"hylo/{name}-v1"
    for name in ("ArmReach", "PushCube", "PickCube", "StackCube", "OpenDrawer", "PegInsert")
]
OBJECT_IDS = IDS[1:]
FORMS = ("axis_angle", "quat_xyzw", "rot6d")
# Every control mode with every form of rotation that it takes.
CONTROLS = [
    {"control_mode": mode, "rotation_repr": form}
    for mode, kind in CONTROLLERS.items()
    if mode != "joint_torque"  # which has no servos to share the others' rules
    for form in (FORMS if kind.turns else [None])
]
VARIED = {
    "mass": [0.5, 2],
    "friction": [0.7, 1.5],
    "size": [0.85, 1.15],
    "gains": [0.8, 1.25],
    "observation_noise": [0.0002, 0.0005],
    "action_delay": [1, 2],
}


def control_id(control):
    return "-".join(filter(None, control.values()))


class Rig:
    """A running batch. `params` is one dict for all slots, or a list with one for each."""

    def __init__(self, id_, slots=1, params=None, seeds=None, **keywords):
        self.id, self.slots, self.keywords = id_, slots, keywords
        keywords = {"terminate_on_success": False, "threads": 1} | keywords
        self.batch = hylo_gym.make_native(id_, slots, **keywords)
        self.space = self.batch.spec().action
        self.reset(params, seeds)

    def reset(self, params=None, seeds=None):
        each = params if isinstance(params, list) else [params or {}] * self.slots
        tasks = [
            task_of(self.id, seed, params=own, max_steps=1000)
            for seed, own in zip(seeds or range(self.slots), each, strict=True)
        ]
        self.state = self.batch.reset_batch(tasks).state

    @property
    def task(self):
        return self.batch.simulator.task

    @functools.cached_property
    def expert(self):
        return hylo_gym.expert(self.id, **self.keywords)

    def step(self, actions, times=1):
        actions = np.broadcast_to(actions, (self.slots, *self.space.shape))
        for _ in range(times):
            result = self.batch.step_batch(actions)
        self.state = result.observation.state
        return result

    def follow_expert(self, until, limit=150):
        """Step until `until(result)` holds for every slot."""
        for _ in range(limit):
            result = self.step(self.expert(self.state))
            if np.all(until(result)):
                return result
        raise AssertionError(f"The expert didn't get there in {limit} steps.")

    def hold(self, gripper=1.0):
        """Return actions that ask for no motion, going only by the spec and the observation."""
        semantics = self.space.semantics
        mode, form = semantics.control_mode, semantics.rotation_repr
        actions = np.zeros((self.slots, *self.space.shape))
        if mode == "joint_pos":
            actions[:, :-1] = self.state["joint_pos"]
        elif mode == "eef_abs_pose":
            actions[:, :3] = self.state["eef_pos"]
            actions[:, 3:-1] = encode(Rotation.from_quat(self.state["eef_quat"]), form)
        elif form:
            actions[:, 3:-1] = encode(Rotation.identity(self.slots), form)
        actions[:, -1] = gripper
        return actions

    def move(self, body, where, quat=(1, 0, 0, 0), velocity=(0, 0, 0)):
        """Put a free body anywhere. `quat` is wxyz."""
        physics = self.task.physics
        joint = physics.model.joint(physics.model.body(body).jntadr[0])
        pose, speeds = physics.qpos[:, joint.qposadr[0] :], physics.qvel[:, joint.dofadr[0] :]
        pose[:, :3], pose[:, 3:7], speeds[:, :3], speeds[:, 3:6] = where, quat, velocity, 0
        physics.refresh(np.arange(self.slots))

    def plain(self, slot=0):
        """Return a copy of the shared model, and an MjData in the slot's state."""
        physics = self.task.physics
        data = mujoco.MjData(physics.model)
        physics.batch.get_data(slot, data)
        return physics.model, data


def encode(rotations, form):
    if form == "rot6d":
        return rotations.as_matrix()[:, :, :2].transpose(0, 2, 1).reshape(-1, 6)
    return rotations.as_quat() if form == "quat_xyzw" else rotations.as_rotvec()


def decode(values, form):
    if form == "rot6d":
        pairs, weights = values.reshape(-1, 2, 3), [np.inf, 1]  # the first column is kept exactly
        fits = (Rotation.align_vectors(pair, np.eye(3)[:2], weights)[0] for pair in pairs)
        return Rotation.concatenate(list(fits))
    return Rotation.from_quat(values) if form == "quat_xyzw" else Rotation.from_rotvec(values)


def turn_between(before, after):
    """Return the hand's `(n, 3)` rotation vectors from one state to another, in the base frame."""
    one, other = (Rotation.from_quat(state["eef_quat"]) for state in (before, after))
    return (other * one.inv()).as_rotvec()


def norm(vectors):
    return np.linalg.norm(vectors, axis=-1)
