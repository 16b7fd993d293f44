"""A write takes effect or raises, and a read is right or refused. Plain MuJoCo is the judge."""

import operator
from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
import pytest

import hylo_gym
from hylo_core import ConfigError, TaskArray
from hylo_envs.physics.data_fields import READABLE
from hylo_envs.physics.varying import VARIABLE
from hylo_envs.tasks.arm.pick_cube import PickCube
from hylo_gym.envs import BoxSpace, Key, MujocoTask, TaskSpec, Term
from hylo_gym.registry.entries import gym_spec
from tests.toys import Rocket


class Rich(MujocoTask):
    name, control_hz, has_success, cameras = "toy.rich", 50, False, ("view",)
    mjcf = Path(__file__).with_name("rich.xml")
    tasks = (TaskSpec(id="toy/rich", version="1", instruction="Move."),)
    state, action, reward_terms = {"qpos": Key(16)}, BoxSpace.unit(1), {"time": Term(1.0)}

    def start(self, slots, params, random):
        self.physics.qvel[slots] = 0.5

    def act(self, actions):
        self.physics.ctrl[:] = actions

    def observe(self):
        return {"qpos": self.physics.qpos}

    def reward(self, state, outcome, actions):
        return {"time": 1.0}


def started(kind, slots=2):
    batch = hylo_gym.make_native(kind, slots)
    batch.reset_batch(TaskArray.from_split(kind.tasks[0], "train", slots))
    return batch


ELEMENTS = {"body": "arm", "geom": "box", "site": "elbow", "eq": "gears", "actuator": "motor"}
ELEMENTS |= {"tendon": "rope", "pair": "rolling", "cam": "view", "light": "lamp", "mat": "paint"}
ELEMENTS |= dict.fromkeys(("jnt", "dof", "qpos"), "shoulder")
KINDS = {"jnt": "joint", "dof": "joint", "qpos": "joint", "cam": "camera", "mat": "material"}
ATTRIBUTES = {  # in an MjSpec, where its name is another
    "jnt_solref": "solref_limit",
    "jnt_solimp": "solimp_limit",
    "qpos_spring": "springref",
    "tendon_lengthspring": "springlength",
}
CHOSEN = {"geom_condim": 6, "geom_priority": 1, "geom_friction": (1.7, 0.1, 0.1)}


def compiled_with_another(field):
    spec, (prefix, name) = (
        mujoco.MjSpec.from_file(str(Rich.mjcf)),
        field.replace(".", "_").split("_"),
    )
    kind = "equality" if prefix == "eq" else KINDS.get(prefix, prefix)
    owner = spec.option if prefix == "opt" else getattr(spec, kind)(ELEMENTS[prefix])
    if field == "geom_matid":
        owner.material = "paint"
    else:
        old = np.asarray(getattr(owner, name := ATTRIBUTES.get(field, name)))
        is_pose = name.endswith(("pos", "quat", "axis", "dir"))
        new = old + 0.03 * np.arange(1, old.size + 1) if is_pose else 0.8 * old
        setattr(owner, name, CHOSEN.get(field, new))
    return spec.compile()


def outcome(kind):
    """Return the second slot's state, sensors and picture after some steps."""

    class Sensing(kind):
        def setup(self):
            self.sensed = self.physics.data("sensordata")

    batch = started(Sensing)
    for _ in range(10):
        state = batch.step_batch(np.ones((2, 1))).observation.state.flat
    picture = batch.render_batch("view", width=48, height=48, env_ids=[1])
    return np.r_[state[1], batch.simulator.task.sensed[1]], picture, batch.simulator.world.batch


@pytest.mark.parametrize("field", VARIABLE)
def test_a_varied_field_gives_what_a_model_compiled_with_that_value_gives(field):
    model, read = compiled_with_another(field), operator.attrgetter(field)
    assert not np.array_equal(read(model), read(Rich().build_model()))

    class Varied(Rich):
        def derive(self, slots):
            self.physics.vary(field)[1] = read(model)

    compiled = outcome(type("Compiled", (Rich,), {"build_model": lambda _: model}))
    numbers, picture, batch = outcome(Varied)
    np.testing.assert_allclose(numbers, compiled[0], rtol=0, atol=1e-9)
    assert np.array_equal(picture, compiled[1])
    for constant in ("dof_invweight0", "geom_rbound", "actuator_acc0", "site_sameframe"):
        assert getattr(batch.get_model(1), constant) == pytest.approx(getattr(model, constant))


def test_a_write_in_mid_episode_takes_effect_too():
    class Loaded(Rocket):
        def act(self, actions):
            super().act(actions)
            self.physics.vary("body_mass")[:, 1] = 0.1 + 0.3 * self.steps

    batch = started(Loaded, 1)
    for _ in range(2):
        batch.step_batch([[0.1, 0]])
    assert batch.simulator.world.qvel[0, 0] == pytest.approx(0.02 * (0.1 / 0.1 + 0.1 / 0.4))
    assert batch.simulator.world.batch.get_model(0).dof_invweight0[0] == pytest.approx(1 / 0.4)


def test_a_colour_reaches_the_model_that_an_arm_task_draws():
    class Green(PickCube):
        def derive(self, slots):
            cube = self.physics.model.body("cube").geomadr[0]
            self.physics.vary("geom_rgba")[1, cube] = 0, 0, 1, 1

    red, _, blue = started(Green).render_batch("front", width=128, height=128).astype(int).T
    assert (red > 2 * blue).any(axis=(0, 1)).tolist() == [True, False]
    assert (blue > 100 + red).sum(axis=(0, 1))[1] > 10


def writing(field, value):
    return lambda task, slots: task.physics.vary(field).__setitem__(..., value)


@pytest.mark.parametrize(
    ("derive", "message"),
    [
        (writing("body_ipos", 0.01), 'Add simple="false"'),
        (writing("jnt_range", (-1, 1)), "has no such range"),
        (writing("body_mass", np.nan), "isn't finite"),
        (writing("hfield_data", 1), "hfield_data can't differ between slots"),
        (writing("opt.timestep", 1), "set it in build_model"),
        (writing("geom_rbound", 1), "vary what it comes from"),
        (writing("cam_pos", 1), "has nothing with a cam_pos"),
        (writing("body_mas", 1), "Did you mean 'body_mass'"),
    ],
)
def test_what_cannot_be_varied_is_refused_by_name(derive, message):
    with pytest.raises(ConfigError, match=message):
        started(type("Slip", (Rocket,), {"derive": derive}))


@pytest.mark.parametrize("method", ["setup", "derive", "act"])
@pytest.mark.parametrize(
    ("field", "write"),
    [
        ("opt.gravity", lambda model: model.opt.gravity.fill(1)),
        ("opt.viscosity", lambda model: setattr(model.opt, "viscosity", 1)),
        ("body_mass", lambda model: model.body(1).mass.fill(3)),
    ],
)
def test_a_write_to_the_shared_model_is_refused(method, field, write):
    def writes(task, *arguments):
        getattr(Rocket, method)(task, *arguments)
        write(task.physics.model)

    with pytest.raises(ConfigError, match=rf"physics\.model\.{field}, which is only for reading"):
        started(type("Slip", (Rocket,), {method: writes})).step_batch(np.zeros((2, 2)))


def test_so_is_a_later_one():
    batch = started(Rocket)
    batch.step_batch(np.zeros((2, 2)))
    with pytest.raises(ValueError, match="read-only"):
        batch.simulator.task.physics.model.opt.gravity[:] = 0


@pytest.mark.parametrize("slots", [2, 300])  # with an MjData for each slot, and without
def test_every_field_that_data_offers_is_what_mj_forward_gives(slots):
    for field in READABLE:

        class Reading(Rich):
            def setup(self, field=field):
                self.read = self.physics.data(field)

        batch = started(Reading, slots)
        actions, task = np.linspace(-1, 1, slots)[:, None], batch.simulator.task
        for moment in ("step", "reset"):
            batch.step_batch(actions)
            if moment == "reset":
                batch.reset_batch(batch.tasks)
            model, data = task.physics.model, mujoco.MjData(task.physics.model)
            mujoco.mj_setState(
                model, data, task.physics.batch.state[-1], mujoco.mjtState.mjSTATE_INTEGRATION
            )
            mujoco.mj_forward(model, data)
            expected = np.asarray(getattr(data, field), float)
            np.testing.assert_allclose(task.read[-1], expected, atol=1e-7, err_msg=field)


@pytest.mark.parametrize(
    ("field", "message"),
    [("qfrc_inverse", "working memory"), ("energy", "<flag energy"), ("site_pos", "'site_xpos'")],
)
def test_the_other_fields_are_refused(field, message):
    with pytest.raises(ConfigError, match=message):
        started(type("Slip", (Rocket,), {"setup": lambda task: task.physics.data(field)}))


def test_a_force_pushes_a_body_until_the_episode_ends():
    class Pushed(Rocket):
        def build_model(self):
            return mujoco.MjModel.from_xml_string(
                '<mujoco><option timestep="0.01"/><worldbody><body name="cart">'
                '<joint type="slide" axis="1 0 0"/><geom size="0.1" mass="2"/>'
                "</body></worldbody></mujoco>"
            )

        def act(self, actions):
            self.physics.force_on("cart")[self.steps == 1] = 4, 0, 0

    envs = gym.make_vec(gym_spec(Pushed), 1)
    for _ in range(2):
        envs.reset(seed=0)
        for _ in range(3):
            envs.step(np.zeros((1, 2)))
        assert envs.native.simulator.world.qvel[0, 0] == pytest.approx(2 * 0.02 * 4 / 2)


@pytest.mark.parametrize(("rate", "nearest"), [(30, r"25 or 1 / 0\.03,"), (250, "100,")])
def test_a_control_rate_that_does_not_fit_is_told_the_nearest_that_do(rate, nearest):
    with pytest.raises(ConfigError, match=f"Set control_hz to {nearest}"):
        started(type("Slip", (Rocket,), {"control_hz": rate}))
