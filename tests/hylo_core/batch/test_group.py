"""A Group of simulators is the same, byte for byte, as one simulator with all their slots."""

import numpy as np
import pytest

from hylo_core import ConfigError, Episodes, TaskArray
from hylo_core.batch.factories import open_simulator
from hylo_core.batch.group import Group
from hylo_envs.tasks.point.point_reach import PointReach
from tests.rollouts import assert_same
from tests.toys import Rocket


def story(simulator):
    batch, some = Episodes(simulator), np.array([4, 0, 3])
    tasks = TaskArray.from_split(PointReach.tasks[1], "train", 6)
    actions = np.random.default_rng(0).uniform(-1, 1, (6, 2))
    told = [batch.reset_batch(tasks), batch.step_batch(actions, some)]
    batch.restore_batch(batch.snapshot_batch(some), some[::-1])
    told += [batch.reset_batch(tasks[:2], np.array([5, 1])), batch.step_batch(actions)]
    return [
        *told,
        batch.privileged_state(),
        batch.render_batch("top", width=8, height=8, env_ids=some),
    ]


def test_members_of_any_sizes_act_as_one_batch():
    def make(slots):
        return open_simulator(PointReach, slots, {"cameras": {"top": (4, 4)}})

    assert_same(story(Group([make(1), make(3), make(2)])), story(make(6)))


def test_members_with_different_specs_are_refused():
    with pytest.raises(ConfigError, match="different specs"):
        Group([open_simulator(kind, 1, {}) for kind in (PointReach, Rocket)])
