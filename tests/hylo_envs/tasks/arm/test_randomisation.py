"""Each randomised param has its physical effect, in its own slot and episode only."""

import mujoco
import numpy as np
import pytest

from hylo_core import TaskError
from tests.hylo_envs.tasks.arm.arms import OBJECT_IDS, PICK, PUSH, REACH, VARIED, Rig
from tests.rollouts import assert_same, random_actions, task_of


def side_by_side(id_, name, values, **keywords):
    """Return slots that differ only in one param."""
    params = [{name: value} for value in values]
    return Rig(id_, len(values), params, seeds=[0] * len(values), **keywords)


def test_mass_shows_in_what_the_arm_must_carry():
    rig = side_by_side(PICK, "mass", [1, 2, 4])
    rig.follow_expert(lambda result: result.success)
    for _ in range(40):
        rig.step(rig.expert(rig.state))
    sag = rig.state["object_to_target"][:, 2]
    assert sag / sag[0] == pytest.approx([1, 2, 4], rel=0.1)


def test_friction_sets_how_far_a_cube_slides():
    factors = np.array([0.3, 0.6, 1])
    rig = side_by_side(PUSH, "friction", factors.tolist())
    rig.move("cube", (0.5, -0.3, 0.02), velocity=(0, 1, 0))
    rig.step(rig.hold(), 25)
    slid = rig.state["object_pos"][:, 1] + 0.3
    assert slid == pytest.approx(1 / (2 * 0.5 * factors * 9.81), rel=0.1)


def test_size_sets_where_a_cube_rests_and_the_fingers_stop():
    sizes = np.array([0.7, 1, 1.2])
    rig = side_by_side(PICK, "size", sizes.tolist())
    rig.move("cube", rig.state["object_pos"])  # square to the fingers
    rig.step(rig.hold(), 10)
    assert rig.state["object_pos"][:, 2] == pytest.approx(0.02 * sizes, abs=2e-4)
    rig.follow_expert(lambda result: result.success)
    assert 0.08 * rig.state["gripper"][:, 0] == pytest.approx(0.04 * sizes, abs=1e-3)


@pytest.mark.parametrize("id_", OBJECT_IDS)
def test_a_varied_model_equals_one_compiled_with_those_values(id_):
    rig = Rig(id_, params={"size": 1.25, "mass": 3})
    spec = rig.task.scene.copy()
    for name in rig.task.sized:
        for geom in spec.body(name).geoms:
            geom.size, geom.pos, geom.fromto = (
                1.25 * v for v in (geom.size, geom.pos, geom.fromto)
            )
    wanted, varied = spec.compile(), rig.task.build_model()
    rig.task.physics.batch.get_model(0, varied)
    for name in rig.task.sized:
        body, other = varied.body(name), wanted.body(name)
        if body.dofnum[0] or name == "handle":
            assert body.mass == pytest.approx(3 * other.mass)
            assert body.inertia == pytest.approx(3 * other.inertia)
        for index in np.flatnonzero(varied.geom_bodyid == body.id):
            geom = varied.geom(index)
            for field in ("size", "pos", "rbound"):
                assert getattr(geom, field) == pytest.approx(getattr(wanted.geom(geom.name), field))


@pytest.mark.parametrize("id_", OBJECT_IDS)
def test_size_shows_in_frames(id_):
    rig = side_by_side(id_, "size", [0.7, 1.3, 0.7])
    frames = rig.batch.render_batch("front", width=160, height=160).astype(int)
    red, green, blue = frames.transpose(3, 0, 1, 2)
    small, large, _ = ((red > 1.3 * green + 10) & (red > 2.5 * blue)).sum(axis=(1, 2))
    assert large > 1.8 * small > 0
    assert_same(frames[0], frames[2])


def test_gains_scale_the_servos_forces():
    rig = side_by_side(REACH, "gains", [0.5, 1, 2], control_mode="joint_delta")
    start = rig.state["joint_pos"]
    rig.step([0.2] * 7 + [1])
    assert (np.diff((rig.state["joint_pos"] - start).sum(axis=1)) > 0).all()
    model, data = rig.task.build_model(), rig.plain()[1]
    forces = []
    for slot in range(3):
        rig.task.physics.batch.get_model(slot, model)
        mujoco.mj_forward(model, data)
        forces.append(data.actuator_force[:7].copy())
    assert np.array(forces) == pytest.approx(np.outer([0.5, 1, 2], forces[1]))


def test_noise_has_its_size_and_touches_only_the_observation():
    rig, errors = side_by_side(PICK, "observation_noise", [0, 0.01, 0.1]), []
    for action in random_actions(PICK, 50):
        result, privileged = rig.step(action), rig.batch.privileged_state()
        true = np.hstack([privileged[f"true_{key}"] for key in rig.state])
        assert (true == rig.state.flat[0]).all()
        assert (result.reward == result.reward[0]).all()
        assert (rig.state["grasped"] == privileged["true_grasped"]).all()
        errors.append(rig.state.flat - true)
    assert np.std(errors, axis=(0, 2)) == pytest.approx([0, 0.01, 0.1], rel=0.06)
    assert np.abs(np.mean(errors, axis=0)[2]).max() < 0.06  # each step draws anew


@pytest.mark.parametrize("mode", ["joint_delta", "joint_pos", "eef_abs_pose"])
def test_a_delayed_arm_waits_and_then_does_the_same(mode):
    delays = [0, 1, 5]
    rig = side_by_side(REACH, "action_delay", delays, control_mode=mode)
    start, hold = rig.state["joint_pos"][0], rig.hold()[0]
    actions = hold + np.random.default_rng(0).uniform(-0.1, 0.1, (20, len(hold)))
    angles = np.array([rig.step(action).observation.state["joint_pos"] for action in actions])
    for slot, delay in enumerate(delays):
        expected = np.vstack([np.tile(start, (delay, 1)), angles[: 20 - delay, 0]])
        assert angles[:, slot] == pytest.approx(expected, abs=1e-6)


def test_draws_fill_their_ranges_and_follow_the_seed():
    rig = Rig(PICK, 200, VARIED, seeds=[*range(100), *reversed(range(100))])
    drawn = np.hstack([rig.batch.privileged_state()[name] for name in VARIED])
    low, high = np.array(list(VARIED.values())).T
    shares = (drawn[:100] - low) / (high - low)
    assert_same(drawn[:100], drawn[:99:-1])
    assert ((shares >= 0) & (shares <= 1)).all()
    assert np.ptp(shares, axis=0).min() > 0.9
    assert set(drawn[:, -1]) == {1, 2}
    assert np.abs(np.corrcoef(shares.T) - np.eye(6)).max() < 0.35


@pytest.mark.parametrize("slots", [3, 258])  # a large batch shares one MjData among its slots
def test_a_draw_reaches_neither_a_neighbour_nor_the_next_episode(slots):
    episodes = [task_of(PICK, 1, params=VARIED), task_of(PICK, 2), task_of(PICK, 3, params=VARIED)]
    references = []
    for task in episodes:
        alone = Rig(PICK, 1, task.spec.params, [task.seed])
        actions, states = [], []
        for _ in range(45):
            actions.append(alone.expert(alone.state)[0])
            states.append(alone.step(actions[-1]).observation.state.flat[0])
        references.append((actions, states))
    assert alone.state["grasped"]
    rig, ours = Rig(PICK, slots, VARIED), np.arange(slots - 3, slots)
    for shift in range(2):
        order = np.roll(np.arange(3), shift)
        rig.batch.reset_batch([episodes[index] for index in order], ours)
        for step in range(45):
            actions = np.zeros((slots, 4))
            actions[ours] = [references[index][0][step] for index in order]
            states = rig.batch.step_batch(actions, np.arange(slots)[-8:]).observation.state.flat
            assert_same(list(states[ours]), [references[index][1][step] for index in order])


@pytest.mark.parametrize(
    ("id_", "params", "message"),
    [
        (PICK, {"mass": 0}, "mass.*from 0.2 to 10"),
        (PICK, {"size": [1.2, 0.8]}, r"size.*\[low, high\]"),
        (PICK, {"friction": [1, 2, 3]}, r"friction.*\[low, high\]"),
        (PICK, {"gains": "stiff"}, "gains"),
        (PICK, {"gains": None}, "gains"),
        (PICK, {"observation_noise": float("nan")}, "observation_noise"),
        (PICK, {"action_delay": 0.5}, "action_delay.*integer"),
        (PICK, {"action_delay": [0, 6]}, "action_delay.*from 0 to 5"),
        (PICK, {"masss": 1}, "mass"),
        (REACH, {"size": 1}, "friction"),
    ],
)
def test_a_bad_value_is_refused_by_name(id_, params, message):
    with pytest.raises(TaskError, match=message):
        Rig(id_, params=params)
