"""What each wrapper adds. The same physics runs on both sides, so the difference is the wrapper."""

import contextlib
import operator
import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.timing import SIZES, Row, Timer
from benchmarks.workloads import single, vector
from hylo_core import ActionSemantics, BoxSpace
from hylo_core.protocol.action_formats import POSITION_LABELS, ROTATION_LABELS
from hylo_gym import wrappers
from hylo_wrappers.conversion import Conversion

REACH, SLOTS, CHUNK = "hylo/PlanarReach-v0", 256, 4
SWAPPED = ActionSemantics(
    control_mode="joint_delta", dim_labels=("elbow", "shoulder"), max_step=(0.1, 0.1)
)
WRAPPERS: dict[str, Any] = {
    "TaskSampler": partial(wrappers.TaskSampler, tasks=[0], weights=[1], observe_task=True),
    "SuccessRule": partial(wrappers.SuccessRule, hold_steps=2),
    "RecordSuccess": wrappers.RecordSuccess,
    "RewardFunction": wrappers.RewardFunction,
    "GoalConditioned": wrappers.GoalConditioned,
    "PrivilegedObservation": wrappers.PrivilegedObservation,
    "NamedActions": wrappers.NamedActions,
    "AdaptActions": partial(wrappers.AdaptActions, source=BoxSpace.unit(2, SWAPPED)),
    "DiscreteActions": wrappers.DiscreteActions,
    "ActionChunks": partial(wrappers.ActionChunks, size=CHUNK),
}


def added_time(timer: Timer, wrapped: Any, plain: Any, steps: int) -> tuple[float, float]:
    """Return the median seconds that a wrapper adds to a step, and the seconds without it."""
    pairs = list(zip(*timer.rates(wrapped, plain), strict=True))
    added = statistics.median(1 / (steps * ours) - 1 / peer for ours, peer in pairs)
    return added, statistics.median(1 / peer for _, peer in pairs)


def pose_space(form: str) -> BoxSpace:
    labels = POSITION_LABELS + ROTATION_LABELS[form]
    semantics = ActionSemantics(control_mode="eef_abs_pose", rotation_repr=form, dim_labels=labels)
    return BoxSpace.unit(len(labels), semantics)


@contextlib.contextmanager
def conversions(source: str, target: str, rows: int) -> Iterator[Any]:
    convert = Conversion(pose_space(source), pose_space(target), {})
    actions = np.random.default_rng(0).uniform(-1, 1, (rows, *pose_space(source).shape))
    yield lambda: len(convert(actions)) / rows


def run(timer: Timer) -> Iterator[Row]:
    timer = Timer(3 * timer.rounds, timer.seconds / 6)  # small differences need many short rounds
    for name, wrap in WRAPPERS.items():
        steps = CHUNK if name == "ActionChunks" else 1
        one, _ = added_time(timer, single(wrap(gym.make(REACH))), single(gym.make(REACH)), steps)
        shares = {}
        for slots in SIZES[1:]:
            batches = vector(wrap(gym.make_vec(REACH, slots))), vector(gym.make_vec(REACH, slots))
            shares[slots] = operator.truediv(*added_time(timer, *batches, steps))
        result = ", ".join(
            [f"{one * 1e6:+.1f} µs", *(f"{share:+.0%}" for share in shares.values())]
        )
        yield Row(name, "", "", result, "10 µs; 10% at 256", one < 10e-6 and shares[SLOTS] < 0.1)
    for forms in (("axis_angle", "quat_xyzw"), ("rot6d", "axis_angle")):
        rates = timer.rates(conversions(*forms, 1), conversions(*forms, SLOTS))
        one, many = (1e6 / statistics.median(each) for each in rates)
        result = f"{one:.0f} µs on one env, {many:.0f} µs on {SLOTS}"
        yield Row("Rotations, {} to {}".format(*forms), "", "", result, "", None)
