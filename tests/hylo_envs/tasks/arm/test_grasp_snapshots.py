"""A snapshot taken in contact continues bit for bit, wherever it is restored."""

import mujoco
import numpy as np
import pytest

from hylo_core import SnapshotError
from hylo_envs.robots.robot import PANDA
from tests.hylo_envs.tasks.arm.arms import OBJECT_IDS, PICK, PUSH, VARIED, Rig, norm
from tests.rollouts import assert_same


def row(rig, result, slot):
    privileged = {key: values[slot] for key, values in rig.batch.privileged_state().items()}
    return result.observation.state.flat[slot], result.reward[slot], privileged


@pytest.mark.parametrize("params", [{}, VARIED], ids=["plain", "varied"])
@pytest.mark.parametrize("id_", OBJECT_IDS)
def test_it_restores_in_the_same_env_a_new_one_and_another_slot(id_, params):
    rig = Rig(id_, params=params)
    rig.follow_expert(
        lambda _: (norm(rig.state["object_vel"]) > 0.05) & (id_ == PUSH or rig.state["grasped"] > 0)
    )
    blobs, actions, expected = rig.batch.snapshot_batch(), [], []
    for _ in range(20):
        actions.append(rig.expert(rig.state))
        expected.append(row(rig, rig.step(actions[-1]), 0))
    used = Rig(id_, 3, params={} if params else VARIED)
    used.step([0.3, 0, -1, -1], 10)
    for other, slot in ((rig, 0), (Rig(id_, seeds=[9]), 0), (used, 2)):
        other.batch.restore_batch(blobs, np.array([slot]))
        assert_same([row(other, other.step(action), slot) for action in actions], expected)


def longer_panda():
    spec = mujoco.MjSpec.from_file(str(PANDA.mjcf))
    spec.body("link3").pos[1] -= 0.01
    return {"mjcf": spec}


def panda_with_a_lower_site():
    spec = mujoco.MjSpec.from_file(str(PANDA.mjcf))
    spec.site("grasp").pos[2] += 0.005
    return {"mjcf": spec}


@pytest.mark.parametrize(
    "change",
    [
        longer_panda,
        panda_with_a_lower_site,
        lambda: {"home": (0, 0, 0, -2.35, 0, 2.35, 0.7)},
    ],
)
def test_one_from_another_robot_is_refused(change):
    blobs = Rig(PICK, robot=dict(PANDA) | change()).batch.snapshot_batch()
    with pytest.raises(SnapshotError, match="same model and keywords"):
        Rig(PICK).batch.restore_batch(blobs)


def test_one_from_another_control_mode_is_refused():
    blobs = Rig(PICK, control_mode="joint_vel").batch.snapshot_batch()
    with pytest.raises(SnapshotError, match="same model and keywords"):
        Rig(PICK, control_mode="joint_delta").batch.restore_batch(blobs)
