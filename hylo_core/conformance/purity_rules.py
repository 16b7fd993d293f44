"""An episode is a pure function of its task and actions: rules 2 and 5, and used against new."""

from __future__ import annotations

from hylo_core.conformance.blame import find_change_by_reading
from hylo_core.conformance.frames import difference
from hylo_core.conformance.report import ViolationError
from hylo_core.conformance.subject import SAMPLE_STEPS, Sample, Subject, where


def same_start(subject: Subject) -> str:
    subject.require("seedable")
    for sample in subject.samples:
        first, second = ([subject.player.reset(sample.task)] for _ in range(2))
        change = difference(first, second)
        if change:
            raise ViolationError(
                f"In two resets to {where(sample.task)}, {change}.",
                subject.impurity("Draw the start from task.seed alone, or declare seedable=False."),
            )
    return f"{len(subject.samples)} TaskInstances each gave the same bytes twice."


def used_against_new(subject: Subject) -> str:
    subject.require("seedable")
    subject.require_own_clock()

    def compare(sample: Sample, how: str) -> None:
        change = subject.replay(sample)
        if change:
            fix = (
                "In reset, clear everything that an earlier episode left (velocities, controllers, "
                "counters, solver warm starts), and seed all noise from task.seed."
            )
            problem = f"Playing {where(sample.task)} {how}, {change}."
            raise ViolationError(problem, subject.impurity(fix, sample))

    *earlier, last = subject.samples
    for sample in [*reversed(earlier), *subject.whole_episodes]:
        compare(sample, "again, after other episodes")
    subject.build()
    compare(last, "on a used and on a new environment")
    # A reset of any slot observes them all, which may take many steps to show in an episode.
    simulator = getattr(subject.player.env, "simulator", None)
    place = find_change_by_reading(getattr(simulator, "task", None))
    if place:
        raise ViolationError("Observing the same instant twice changes the task.", place)
    longest = max(len(sample.frames) for sample in subject.whole_episodes) - 1
    return (
        f"Episodes of up to {longest} steps have the same bytes in another order, and on a new "
        "environment."
    )


def snapshot(subject: Subject) -> str:
    subject.require("snapshot")
    subject.require_own_clock()
    saved = []
    for number in range(len(subject.samples)):
        # The horizon is near, so that a forgotten step count shows as a different ending.
        trial = subject.sample(subject.instance(number, SAMPLE_STEPS))
        half = (len(trial.frames) - 1) // 2
        past = subject.player.play(trial.task, trial.actions[:half])
        blob, rest = subject.player.snapshot(), trial.actions[half:]
        if not isinstance(blob, bytes):
            raise ViolationError(f"The snapshot is {blob!r:.60}.", "Return bytes.")
        saved.append((trial.task, past, blob, rest, subject.player.resume(past, rest)))
    for place in ("the same", "a new"):
        player = subject.player if place == "the same" else subject.build()
        for task, past, blob, rest, expected in saved:
            player.reset(subject.instance(task.seed + 1))
            player.restore(blob)
            change = difference(expected, player.resume(past, rest))
            if change:
                raise ViolationError(
                    f"After restoring {where(task, len(past) - 1)} into {place} environment, "
                    f"{change}.",
                    subject.impurity(
                        "Put all that a step reads in the snapshot, at full precision: the task, "
                        "the step count, controllers, random generators and solver warm starts."
                    ),
                )
    return f"{len(saved)} snapshots continued bit for bit, in the same environment and a new one."
