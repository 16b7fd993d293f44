"""Small environments of the kind that users write."""

import mujoco
import numpy as np

from hylo_core import (
    BoxSpace,
    EnvCapabilities,
    EnvSpec,
    Observation,
    ObservationSpec,
    StepResult,
    TaskSpec,
)
from hylo_gym.envs import Key, MujocoTask, Outcome, Term


class Counter:
    """A plain Environment with no rules of its own. It sums its actions in a buffer it reuses."""

    tasks = (TaskSpec(id="toy/count", version="1", instruction="Count to 3.", max_steps=10),)

    def __init__(self, silent=False):
        self.silent, self.total, self.closed = silent, np.zeros(1), False

    def spec(self):
        return EnvSpec(
            name="toy.counter",
            version="1",
            observation=ObservationSpec(state={"robot.total": (1,)}),
            action=BoxSpace.unit(1),
            control_hz=10,
            capabilities=EnvCapabilities(snapshot=True),
        )

    def reset(self, task):
        self.total[:] = task.seed % 100 / 100
        return Observation(state={"robot.total": self.total}, extra={"seed": task.seed % 100})

    def step(self, action):
        self.total += action.data
        return StepResult(
            observation=Observation(state={"robot.total": self.total}),
            reward=None if self.silent else action.data[0],
            terminated=False,
            truncated=False,
            success=None if self.silent else self.total[0] >= 3,
            info={"pushed": action.data[0]},
        )

    def snapshot(self):
        return self.total.tobytes()

    def restore(self, blob):
        self.total[:] = np.frombuffer(blob)

    def close(self):
        self.closed = True


class Rocket(MujocoTask):
    """A mass on a rail. Its `overdrive` action is strong enough to make MuJoCo diverge."""

    name = "toy.rocket"
    control_hz = 50
    tasks = (TaskSpec(id="toy/rocket", version="1", instruction="Fly.", max_steps=100),)
    state = {"pos": Key(1, "m"), "wind": Key(1)}
    action = BoxSpace.unit(2)
    action_labels = ("thrust", "overdrive")
    reward_terms = {"fuel": Term(-1.0)}

    def build_model(self):
        return mujoco.MjModel.from_xml_string("""
            <mujoco>
              <option timestep="0.01" gravity="0 0 0"/>
              <worldbody>
                <body><joint name="rail" type="slide"/><geom size="0.1" mass="0.1"/></body>
              </worldbody>
              <actuator><motor joint="rail"/><motor joint="rail" gear="1e13"/></actuator>
            </mujoco>""")

    def setup(self):
        self.burnt = self.array("burnt")

    def start(self, slots, params, random):
        self.physics.qpos[slots] = random.uniform(-1.5, 1.5, size=1)

    def act(self, actions):
        self.physics.ctrl[:] = actions
        self.burnt += abs(actions[:, 0])

    def observe(self):
        return {"pos": self.physics.qpos, "wind": self.noise("wind").normal(size=1)}

    def evaluate(self, state):
        position = state["pos"][:, 0]
        return Outcome(position > 1, {"burnt": self.burnt}, {"fell": position < -1})

    def reward(self, state, outcome, actions):
        return {"fuel": abs(actions[:, 0])}


COUNTER, ROCKET = "tests.toys:Counter", "tests.toys:Rocket"
