"""Each command from start to exit, on PlanarReach, with as many episodes as slots."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from benchmarks.timing import SIZES, Row, Timer

JOB = "hylo/PlanarReach-v0 --policy expert --episodes {n} --num-envs {n}"
BY_SIZE = {
    "eval": f"eval {JOB}",
    "record": f"record {JOB} --out {{n}}.hylo",
    "replay": "replay {n}.hylo",
    "export to Minari": "export {n}.hylo --minari reach/of_{n}-v0",
    "train, 16,384 steps": "train hylo/PlanarReach-v0 --steps 16384 "
    "--set slots={n} rollout_steps={rollout}",
}
ONCE = {
    "list": "list",
    "describe": "describe hylo/PlanarReach-v0",
    "check": "check hylo/PlanarReach-v0",
    "play --video, 5 episodes": "play hylo/PlanarReach-v0 --video reach.mp4",
    "doctor": "doctor",
}


def seconds_of(arguments: str, folder: str) -> str:
    command, began = [sys.executable, "-m", "hylo_gym", *arguments.split()], time.perf_counter()
    variables = os.environ | {"MINARI_DATASETS_PATH": folder}
    subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
    return f"{time.perf_counter() - began:.1f}"


def run(timer: Timer) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, template in BY_SIZE.items():
            times = (seconds_of(template.format(n=n, rollout=4096 // n), folder) for n in SIZES)
            yield Row(f"`{name}`", "", "", f"{', '.join(times)} s", "", None)
        for name, arguments in ONCE.items():
            yield Row(f"`{name}`", "", "", f"{seconds_of(arguments, folder)} s", "", None)
