"""`objects=` puts the user's meshes in place of the cube."""

from pathlib import Path

import numpy as np
import pytest
import trimesh

from hylo_core import ConfigError, TaskError
from tests.hylo_envs.robots.models import success, write_mug
from tests.hylo_envs.tasks.arm.arms import PICK, STACK, Rig, norm
from tests.rollouts import assert_same


@pytest.fixture
def objects():
    trimesh.creation.box((30, 120, 20)).apply_translation((500, 0, 0)).export("bar.stl")
    trimesh.creation.icosphere(2, 0.025).export("ball.obj")
    Path("tin.xml").write_text(
        '<mujoco><worldbody><body pos="1 2 3"><freejoint/>'
        '<geom type="cylinder" size="0.02 0.05" mass="0.3"/></body></worldbody></mujoco>'
    )
    return [{"file": "bar.stl", "scale": 0.001, "mass": 0.05}, "ball.obj", Path("tin.xml")]


def test_each_episode_draws_an_object_which_rests_on_the_table_with_its_own_mass(objects):
    rig = Rig(PICK, 24, objects=objects, params={"mass": 2})
    kinds, start = rig.state["object_kind"].argmax(axis=1), rig.state["object_pos"].copy()
    assert set(kinds) == {0, 1, 2}
    assert start[:, 2] == pytest.approx(np.take([0.01, 0.025, 0.05], kinds), abs=0.001)
    physics = rig.task.physics
    masses = physics.vary("body_mass")[:, physics.model.body("cube").id]
    assert masses == pytest.approx(np.take([0.1, 0.2, 0.6], kinds))
    rig.step([0, 0, 0, 1], 10)
    assert norm(rig.state["object_pos"] - start).max() < 0.002


def test_an_episode_is_the_same_alone_in_a_used_slot_and_after_a_snapshot(objects):
    alone, used = Rig(PICK, 1, seeds=[5], objects=objects), Rig(PICK, 4, objects=objects)
    used.reset(seeds=[9, 8, 5, 7])
    for step in range(30):
        if step == 20:
            snapshot = used.batch.snapshot_batch([2])
            used.reset()
            used.batch.restore_batch(snapshot, [2])
        action = alone.expert(alone.state)[0]
        assert_same(
            alone.step(action).observation.state.flat[0],
            used.step(action).observation.state.flat[2],
        )
    assert alone.state["grasped"].all()


def test_a_camera_sees_only_the_object_that_was_drawn(objects):
    mixed = Rig(PICK, 8, objects=objects)
    slot = int(mixed.state["object_kind"][:, 1].argmax())
    only = Rig(PICK, 8, objects=objects[1:2])
    one, other = (
        rig.batch.render_batch("front", width=64, height=64)[slot] for rig in (mixed, only)
    )
    assert np.array_equal(one, other)


def test_the_expert_picks_up_each_shape(objects):
    assert success(PICK, 24, objects=objects) >= 0.9


@pytest.mark.slow
def test_a_mug_is_hollow_and_is_picked_up_by_its_rim():
    assert success(PICK, 24, objects=[write_mug("mug.obj")]) >= 0.8


def test_what_is_no_object_is_refused(objects):
    Path("broken.stl").write_text("hello")
    for id_, given, message in [
        (PICK, ["bar.stl"], "120 m long.*0.001"),
        (PICK, ["none.obj"], r"no mesh file .*none\.obj"),
        (PICK, ["broken.stl"], r"broken\.stl"),
        (PICK, [], "1 to 64"),
        (PICK, [{"file": "ball.obj", "weight": 1}], "weight"),
        (STACK, objects, "takes no objects"),
    ]:
        with pytest.raises(ConfigError, match=message):
            Rig(id_, objects=given)
    with pytest.raises(TaskError, match="size"):
        Rig(PICK, objects=objects, params={"size": 1.2})
