"""Gymnasium's Reacher-v5, Pusher-v5 and Ant-v5 as tasks on our engine, from its own MJCF."""

from importlib.resources import files

import mujoco
import numpy as np

from hylo_gym.envs import (
    Arrays,
    BoxSpace,
    Gain,
    Key,
    MujocoTask,
    Outcome,
    Random,
    TaskParams,
    TaskSpec,
    Term,
    TermValues,
)

ASSETS = files("gymnasium") / "envs" / "mujoco" / "assets"


def one_task(name: str, instruction: str, max_steps: int) -> tuple[TaskSpec]:
    return (TaskSpec(id=name, version="5", instruction=instruction, max_steps=max_steps),)


def squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


class Torques(MujocoTask):
    has_success = False

    def load(self) -> mujoco.MjSpec:
        spec = mujoco.MjSpec.from_file(str(self.mjcf))
        spec.memory = 2**18  # so that each of 256 slots can keep its MjData
        return spec

    def build_model(self) -> mujoco.MjModel:
        return self.load().compile()

    def act(self, actions: np.ndarray) -> None:
        self.physics.ctrl[:] = actions


class Reacher(Torques):
    name, mjcf, control_hz = "same_work.reacher", ASSETS / "reacher.xml", 50
    tasks = one_task("reacher", "Touch the target.", 50)
    state = {
        "cos": Key(2),
        "sin": Key(2),
        "target": Key(2, "m"),
        "joint_vel": Key(2, "rad/s"),
        "offset": Key(2, "m"),
    }
    action, action_labels = BoxSpace.unit(2), ("shoulder", "elbow")
    reward_terms = {"distance": Term(-1.0), "control": Term(-1.0)}

    def setup(self) -> None:
        self.tip, self.target = map(self.physics.body, ("fingertip", "target"))

    def start(self, slots: np.ndarray, params: TaskParams, random: Random) -> None:
        self.physics.qpos[slots, :2] = random.uniform(-0.1, 0.1, size=2)
        self.physics.qvel[slots, :2] = random.uniform(-0.005, 0.005, size=2)
        self.physics.qpos[slots, 2:] = random.until(
            lambda own: own.uniform(-0.2, 0.2, size=2), lambda goal: squares(goal) < 0.2**2
        )

    def observe(self) -> Arrays:
        qpos = self.physics.qpos
        return {
            "cos": np.cos(qpos[:, :2]),
            "sin": np.sin(qpos[:, :2]),
            "target": qpos[:, 2:],
            "joint_vel": self.physics.qvel[:, :2],
            "offset": self.tip[:, :2] - self.target[:, :2],
        }

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        return {"distance": np.sqrt(squares(self.tip - self.target)), "control": squares(actions)}


class Pusher(Torques):
    name, mjcf, control_hz = "same_work.pusher", ASSETS / "pusher_v5.xml", 20
    tasks = one_task("pusher", "Push the cylinder to the goal.", 100)
    state = {
        "joint_pos": Key(7, "rad"),
        "joint_vel": Key(7, "rad/s"),
        **dict.fromkeys(("tips_arm", "object", "goal"), Key(3, "m")),
    }
    action = BoxSpace(shape=(7,), low=(-2,) * 7, high=(2,) * 7)
    action_labels = tuple(f"torque_{joint}" for joint in range(7))
    reward_terms = {"near": Term(-0.5), "distance": Term(-1.0), "control": Term(-0.1)}

    def setup(self) -> None:
        self.bodies = {name: self.physics.body(name) for name in ("tips_arm", "object", "goal")}

    def start(self, slots: np.ndarray, params: TaskParams, random: Random) -> None:
        self.physics.qvel[slots, :7] = random.uniform(-0.005, 0.005, size=7)
        self.physics.qpos[slots, 7:9] = random.until(
            lambda own: own.uniform((-0.3, -0.2), (0, 0.2), size=2),
            lambda cylinder: squares(cylinder) > 0.17**2,
        )

    def observe(self) -> Arrays:
        qpos, qvel = self.physics.qpos, self.physics.qvel
        return {"joint_pos": qpos[:, :7], "joint_vel": qvel[:, :7], **self.bodies}

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        return {
            "near": np.sqrt(squares(state["object"] - state["tips_arm"])),
            "distance": np.sqrt(squares(state["object"] - state["goal"])),
            "control": squares(actions),
        }


class Ant(Torques):
    name, mjcf, control_hz = "same_work.ant", ASSETS / "ant.xml", 20
    tasks = one_task("ant", "Walk along x.", 1000)
    state = {"pose": Key(13), "vel": Key(14), "contact_forces": Key(78)}
    action = BoxSpace.unit(8)
    action_labels = tuple(f"{joint}_{leg}" for leg in "4123" for joint in ("hip", "ankle"))
    reward_terms = {
        "forward": Gain(control_hz),  # metres a step, so metres a second
        "healthy": Term(1.0),
        "control": Term(-0.5),
        "contact": Term(-5e-4),
    }

    def load(self) -> mujoco.MjSpec:
        spec, site = super().load(), mujoco.mjtObj.mjOBJ_SITE
        spec.body("torso").add_site(name="torso")
        spec.add_sensor(type=mujoco.mjtSensor.mjSENS_FORCE, objtype=site, objname="torso")
        return spec

    def setup(self) -> None:
        self.forces = self.physics.data("cfrc_ext")[:, 1:].reshape(self.batch_size, -1)

    def start(self, slots: np.ndarray, params: TaskParams, random: Random) -> None:
        self.physics.qpos[slots] += random.uniform(-0.1, 0.1, size=15)
        self.physics.qvel[slots] = 0.1 * random.normal(size=14)

    def observe(self) -> Arrays:
        qpos, qvel = self.physics.qpos, self.physics.qvel
        return {"pose": qpos[:, 2:], "vel": qvel, "contact_forces": self.forces.clip(-1, 1)}

    def evaluate(self, state: Arrays) -> Outcome:
        height = state["pose"][:, 0]
        return Outcome(self.no_slot, failures={"unhealthy": (height < 0.2) | (height > 1)})

    def reward(self, state: Arrays, outcome: Outcome, actions: np.ndarray) -> TermValues:
        return {
            "forward": self.physics.qpos[:, 0],
            "healthy": ~outcome.failures["unhealthy"],
            "control": squares(actions),
            "contact": squares(state["contact_forces"]),
        }
