import mujoco
import numpy as np
import pytest

import hylo_gym
from hylo_core import TaskArray
from hylo_core.conformance import check
from hylo_core.formats import codec
from hylo_gym.envs import BoxSpace, Key, MujocoTask, TaskSpec, Term
from tests.rollouts import assert_same

MJCF = """
<mujoco>
  <option timestep="0.005"><flag sleep="enable"/></option>
  <size memory="256K"/>
  <worldbody>
    <geom type="plane" size="5 5 1"/>
    <body pos="0 0 0.05">
      <joint type="slide" axis="1 0 0" name="x" damping="4"/><geom size="0.04"/>
    </body>
    <body pos="0.5 0 0.051"><freejoint/><geom type="box" size="0.05 0.05 0.05"/></body>
    <body pos="0.5 0 0.152">
      <freejoint/><geom type="box" size="0.04 0.04 0.05"/><site name="top"/>
    </body>
  </worldbody>
  <actuator><motor joint="x" gear="2"/></actuator>
  <sensor><force site="top"/></sensor>
</mujoco>
"""


class Skittles(MujocoTask):
    """A stack that falls asleep, and a ball that later wakes it."""

    name, control_hz, has_success = "toy.skittles", 50, False
    tasks = (TaskSpec(id="toy/skittles", version="1", instruction="Push."),)
    state = {"qpos": Key(15), "force": Key(3), "asleep": Key(3)}
    action, reward_terms = BoxSpace.unit(1), {"time": Term(1.0)}

    def build_model(self):
        return mujoco.MjModel.from_xml_string(MJCF)

    def setup(self):
        self.force, self.asleep = map(self.physics.data, ("sensordata", "tree_asleep"))

    def start(self, slots, params, random):
        self.physics.qpos[slots, 0] = random.uniform(-0.3, -0.2)

    def act(self, actions):
        self.physics.ctrl[:] = actions

    def observe(self):
        return {"qpos": self.physics.qpos, "force": self.force, "asleep": self.asleep >= 0}

    def reward(self, state, outcome, actions):
        return {"time": 1.0}


def run(batch, steps):
    actions = np.ones((batch.batch_size, 1))
    return np.array([batch.step_batch(actions).observation.state.flat for _ in range(steps)])


def started(slots):
    batch = hylo_gym.make_native(Skittles, slots)
    batch.reset_batch(TaskArray.from_split(Skittles.tasks[0], "train", slots))
    return batch


def test_bodies_sleep_and_any_batch_gives_the_same_bytes():
    alone, among_many = run(started(1), 110), run(started(300), 110)
    assert_same(alone, among_many[:, :1])
    assert alone[:70, 0, -1].mean() > 0.5
    assert not alone[-1, 0, -1]


@pytest.mark.parametrize("step", [0, 1, 37, 50, 51, 64])
def test_a_snapshot_goes_on_exactly(step):
    source, other = started(2), started(3)
    run(source, step)
    run(other, 45)
    other.restore_batch(source.snapshot_batch(), [2, 0])
    assert_same(run(other, 60)[:, [2, 0]], run(source, 60))


def test_a_snapshot_of_release_0_1_which_has_only_the_state_still_restores():
    source, other = started(1), started(1)
    run(source, 30)
    row = codec.unpack(source.simulator.save(np.array([0]))[0])
    old = {name: values for name, values in row.items() if "memory" not in name}
    other.simulator.load([codec.pack(old)], np.array([0]))
    assert run(other, 5)[..., :15] == pytest.approx(run(source, 5)[..., :15], abs=1e-3)


def test_it_conforms():
    assert (report := check(Skittles)).ok, report
