"""PlanarReach through each interface, against Reacher-v5: both simulate 0.02 s a step."""

from collections.abc import Iterator

import gymnasium as gym
from stable_baselines3.common.env_util import make_vec_env

import hylo_gym
from benchmarks.timing import Row, Timer
from benchmarks.workloads import envpool, sb3, single, vector

REACH, REACHER = "hylo/PlanarReach-v0", "Reacher-v5"


def run(timer: Timer) -> Iterator[Row]:
    yield timer.ratio(
        "gym.make vs Gymnasium's Reacher-v5",
        single(gym.make(REACH)),
        single(gym.make(REACHER)),
        1.5,
    )
    for slots, target in ((16, 2), (256, 5), (4096, None)):
        yield timer.ratio(
            f"make_vec, {slots} slots, vs EnvPool's Reacher-v5",
            vector(gym.make_vec(REACH, slots)),
            envpool(REACHER, slots),
            target,
        )
    yield timer.ratio(
        "make_vec, 256 slots, vs EnvPool's ReacherEasy-v1, which does half the physics",
        vector(gym.make_vec(REACH, 256)),
        envpool("ReacherEasy-v1", 256),
        1,
    )
    yield timer.ratio(
        "SB3 VecEnv, 256 slots, vs SB3's make_vec_env on Reacher-v5",
        sb3(hylo_gym.sb3.make_vec_env(REACH, 256)),
        sb3(make_vec_env(REACHER, 256)),
        10,
    )
    yield timer.ratio(
        "PointReach vs PlanarReach, 4096 slots",
        vector(gym.make_vec("hylo/PointReach-v0", 4096)),
        vector(gym.make_vec(REACH, 4096)),
        5,
    )
