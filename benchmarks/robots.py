"""The makers' robots: the experts' success, and the speed. It needs `make runtimes`."""

import copy
import subprocess
import sys
from collections.abc import Iterator

import hylo_gym
from benchmarks.bare import KeptRun
from benchmarks.real_robots import ARMS, PAIRS, keywords_of
from benchmarks.timing import Row, Timer

REACH, PICK, SLOTS, EPISODES = "hylo/ArmReach-v1", "hylo/PickCube-v1", 256, 200
_MAKE = """
import time, gymnasium, hylo_gym
began = time.perf_counter()
gymnasium.make({!r}, **{!r}).reset()
print(time.perf_counter() - began)
"""


def success(id_: str, keywords: dict[str, str]) -> str:
    return f"{hylo_gym.evaluate(id_, 'expert', EPISODES, **keywords).success_rate:.0%}"


def run(timer: Timer) -> Iterator[Row]:
    for arm, file in ARMS.items():
        keywords = keywords_of(arm)
        facts = hylo_gym.describe(REACH, **keywords).details.parts["arm"]
        id_ = PICK if "gripper" in facts else REACH
        kept = KeptRun(id_, SLOTS, **keywords)
        speed = timer.ratio(arm, kept.through_env(), kept.on_bare_physics(), 0.8)
        made = subprocess.check_output([sys.executable, "-c", _MAKE.format(id_, keywords)])
        reach = success(REACH, {"robot": str(file)})
        pick = success(PICK, keywords) if id_ == PICK else "no gripper"
        name = (
            f"{arm} ({file.suffix}, {len(facts['joints'])} joints, scale {facts['scale']}, hand: "
            f"{PAIRS.get(arm, 'as in the file')}): reach {reach}, pick {pick}, made again in "
            f"{float(made):.1f} s, vs bare mujoco.batch"
        )
        yield copy.replace(speed, name=name)
