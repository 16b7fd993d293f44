"""LIBERO evaluated by us and by vla-eval, with one model server. Run vlaeval_libero.sh first."""

import contextlib
from collections.abc import Callable, Iterator

import hylo_gym
from benchmarks.in_runtime import Direct
from benchmarks.timing import Row, Timer
from benchmarks.workloads import Run

EPISODES, STEPS, CHUNK = 2, 120, 8


@contextlib.contextmanager
def episodes_an_hour(evaluate: Callable[[], list[int]]) -> Run:
    def run() -> float:
        if evaluate() != [STEPS] * EPISODES:
            raise RuntimeError("The two sides didn't play episodes of the same length.")
        return 3600 * EPISODES

    yield run


def run(timer: Timer) -> Iterator[Row]:
    with (
        contextlib.closing(Direct("vlaeval")) as model,
        contextlib.closing(Direct("vlaeval_libero", "vlaeval")) as harness,
    ):
        url = model("serve_looking", chunk_size=CHUNK)

        def ours() -> list[int]:
            report = hylo_gym.evaluate(
                "hylo/LiberoSpatial-v0",
                f"vlaeval+{url}",
                EPISODES,
                cameras=dict.fromkeys(("agentview", "robot0_eye_in_hand"), (256, 256)),
                max_episode_steps=STEPS,
            )
            return [episode.length for episode in report.episodes]

        def theirs() -> list[int]:
            return harness("evaluate_libero", url=url, episodes=EPISODES, steps=STEPS)

        name = f"LIBERO, {EPISODES} episodes of {STEPS} steps, vs vla-eval's own, episodes an hour"
        row = Timer(1, 1e-3).ratio(name, episodes_an_hour(ours), episodes_an_hour(theirs), 2)
    yield Row(row.name, row.ours[:-2], row.peer[:-2], row.result, row.target, row.met)
