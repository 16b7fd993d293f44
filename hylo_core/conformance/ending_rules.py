"""How episodes end: success (rule 3), the time limit, and numerical errors (rule 4)."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Callable

import numpy as np

from hylo_core.conformance.blame import where_not_finite
from hylo_core.conformance.frames import Frame
from hylo_core.conformance.report import NotTestableError, ViolationError
from hylo_core.conformance.subject import SAMPLE_STEPS, Sample, Subject, where
from hylo_core.protocol.batches import NOT_FINITE
from hylo_core.protocol.contracts import TaskInstance

SHORT_HORIZON = 3
MAX_POLICY_STEPS = 1000
_SURFACE = (
    "Check the simulator after every step. When it fails, return truncated=True, "
    "info['sim_error'], no success and the last finite observation."
)


def success(subject: Subject) -> str:
    solved = set()
    sampled = ((sample.task, sample.frames) for sample in subject.samples)
    for task, frames in itertools.chain(sampled, _policy_episodes(subject)):
        last, place = frames[-1], where(task, len(frames) - 1)
        if last.terminated and not (last.success or last.fail_reason or last.sim_error):
            raise ViolationError(
                f"At {place} it is terminated, with neither success nor a fail_reason.",
                "Report the task's verdict in success, a failure in info['fail_reason'], and a "
                "time limit in truncated.",
            )
        if any(frame.success for frame in frames):
            solved.add(task.spec.id)
    _success_ignores_the_horizon(subject)
    if not solved:
        raise NotTestableError(
            "No episode reached success. If it has a success rule, pass a policy= that solves it."
        )
    return f"Success was reported in {', '.join(sorted(solved))}, and every ending had its reason."


def _policy_episodes(subject: Subject) -> Iterator[tuple[TaskInstance, list[Frame]]]:
    policies = subject.help.policy
    for task in (sample.task for sample in subject.samples):
        policy = policies.get(task.spec.id) if isinstance(policies, Mapping) else policies
        if policy is not None:
            frames = [subject.player.reset(task)]
            for step in range(min(task.spec.max_steps, MAX_POLICY_STEPS)):
                frames.append(subject.player.step(_ask(subject, policy, frames[-1], step == 0)))
                if frames[-1].ended or frames[-1].success:
                    break
            yield task, frames


def _ask(subject: Subject, policy: Callable[..., Any], frame: Frame, starts: bool) -> np.ndarray:
    rows = {key: values[None] for key, values in {**frame.state, **frame.images}.items()}
    actions = policy(rows, np.array([starts]), [frame.instruction])
    first = np.reshape(actions, (-1, len(subject.spec.action.low)))[0]  # it may return a chunk
    return np.clip(first, subject.spec.action.low, subject.spec.action.high)


def _success_ignores_the_horizon(subject: Subject) -> None:
    if subject.is_repeatable:
        full, short = subject.samples[0], subject.sample(subject.instance(0, SHORT_HORIZON))
        for step, (one, other) in enumerate(zip(full.frames, short.frames)):
            if one.success != other.success:
                raise ViolationError(
                    f"At {where(full.task, step)}, success changes with max_steps.",
                    "Compute success from the task's predicate, never from the episode's end.",
                )


def horizon(subject: Subject) -> str:
    fix = "Report truncated=True, and not terminated, on step max_steps and on no earlier step."
    short = [subject.sample(subject.instance(n, SHORT_HORIZON)) for n in range(len(subject.tasks))]
    at_limit = []
    for sample in [*subject.samples, *short]:
        last, steps, limit = sample.frames[-1], len(sample.frames) - 1, sample.task.spec.max_steps
        place = where(sample.task, steps)
        if last.sim_error or (last.terminated and (last.success or last.fail_reason)):
            continue
        if steps < limit and last.truncated:
            problem = f"At {place} it is truncated with no sim_error, but max_steps is {limit}."
            raise ViolationError(problem, fix)
        if steps == limit and last.terminated:
            raise ViolationError(f"At {place} the time limit is reported as terminated.", fix)
        if steps == limit:
            at_limit.append(last.truncated)
    if not at_limit:
        raise NotTestableError("Every episode ended before its time limit.")
    if not any(at_limit):
        raise NotTestableError(
            "It doesn't truncate at max_steps, so its caller must. hylo-gym's interfaces do."
        )
    if not all(at_limit):
        raise ViolationError("Some episodes are truncated at max_steps, and some are not.", fix)
    return "Episodes are truncated at the task's max_steps."


def sim_errors(subject: Subject) -> str:
    for sample in [*subject.samples, *subject.whole_episodes, *_at_the_bounds(subject)]:
        _own_numbers_are_finite(subject, sample)
    seen = sum(_surfaced(sample.task, sample.frames) for sample in subject.samples)
    if seen == len(subject.samples):
        task, middle = subject.instance(0), np.mean(subject.bounds, axis=0)
        frames = subject.player.play(task, middle.reshape(1, *subject.spec.action.shape))
        if frames[-1].sim_error:
            raise ViolationError(
                f"Even the mildest action ends {where(task)} at once: {frames[-1].sim_error}.",
                "Find what is not finite after one step.",
            )
    diverge = subject.help.diverge
    if diverge is not None:
        for number in range(2):  # twice, because some simulators warn only the first time
            task, player = subject.instance(number), subject.player
            start, action = player.reset(task), diverge(player.env)
            actions = subject.actions(task)
            if action is not None:
                actions[:] = np.reshape(action, actions.shape[1:])
            if not _surfaced(task, player.resume([start], actions)):
                raise ViolationError(
                    f"After diverge(env), {where(task)} reported no sim_error within "
                    f"{SAMPLE_STEPS} steps.",
                    _SURFACE,
                )
            seen += 1
    if not seen:
        raise NotTestableError(
            "Random actions gave no NaN, and no error to report. Pass diverge=, to provoke one."
        )
    return f"{seen} numerical errors each came as truncated with sim_error, and with no NaN."


def _at_the_bounds(subject: Subject) -> Iterator[Sample]:
    """Random actions never hit a bound or the middle exactly, and clipped or idle ones do."""
    task, space = subject.instance(0), subject.spec.action
    for action in (*subject.bounds, np.mean(subject.bounds, axis=0)):
        actions = action.reshape(1, *space.shape).astype(space.dtype)
        yield Sample(task, actions, subject.player.play(task, actions))


def _own_numbers_are_finite(subject: Subject, sample: Sample) -> None:
    """The episode rules make a sim_error of a NaN, but with sound physics it is a mistake."""
    error, player = sample.frames[-1].sim_error, subject.player
    if error.startswith("the ") and error.endswith(NOT_FINITE):
        method = "reward" if error.startswith("the reward") else "observe"
        place = where_not_finite(
            lambda: player.play(sample.task, sample.actions), subject.factory, method
        )
        raise ViolationError(
            f"At {where(sample.task, len(sample.frames) - 1)}, {error}.",
            f"Start at {place}." if place else "Keep it finite for every action.",
        )


def _surfaced(task: TaskInstance, frames: list[Frame]) -> bool:
    """Return whether the episode met a numerical error. Raise if it reported one badly."""
    for step, frame in enumerate(frames):
        if frame.non_finite():
            problem = f"At {where(task, step)}, {frame.non_finite()[0]} is not finite."
            raise ViolationError(problem, _SURFACE)
        if frame.sim_error and (frame.terminated or frame.success or not frame.truncated):
            raise ViolationError(
                f"At {where(task, step)}, sim_error comes with truncated={frame.truncated}, "
                f"terminated={frame.terminated} and success={frame.success}.",
                _SURFACE,
            )
    return bool(frames[-1].sim_error)
