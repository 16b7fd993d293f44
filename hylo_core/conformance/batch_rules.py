"""Batches: their declared size, slots that hold still, and the same bytes as a single env."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hylo_core.conformance.frames import Frame, difference, read_reset, read_step
from hylo_core.conformance.player import Player
from hylo_core.conformance.report import NotTestableError, ViolationError
from hylo_core.conformance.subject import Subject, where

SLOTS = 3


def batch_size(subject: Subject) -> str:
    with _batch(subject) as player:
        env, slots = player.env, player.slots
        # Slot 0 ends on its first step, and the last slot is left out of `env_ids`.
        tasks = [subject.instance(slot, None if slot else 1) for slot in range(slots)]
        actions = np.stack([subject.actions(task)[0] for task in tasks])
        starts = env.reset_batch(tasks)
        _expect_rows(starts.time, slots, "reset_batch")
        waiting = read_reset(starts, slots - 1)
        result = env.step_batch(actions.copy(), np.arange(slots - 1))
        _expect_rows(result.reward, slots, "step_batch")
        _expect_held(waiting, read_step(result, slots - 1), "isn't in env_ids")
        first = read_step(result, 0)
        if first.ended:
            again = env.step_batch(actions, np.arange(slots - 1))
            _expect_held(first, read_step(again, 0), "has finished")
        _expect_rows(env.reset_batch(tasks[:1], np.array([1])).time, 1, "a reset of one slot")
    return f"A batch of {slots} returns a row for each slot, and holds those that mustn't move."


def batch_against_single(subject: Subject) -> str:
    subject.require_repeatable()
    samples = subject.samples
    with _batch(subject) as player:
        env, slots = player.env, player.slots
        played = [samples[(slot + 1) % len(samples)] for slot in range(slots)]
        starts = env.reset_batch([sample.task for sample in played])
        runs = [[read_reset(starts, slot)] for slot in range(slots)]
        for step in range(max(len(sample.actions) for sample in samples) + 1):
            if step == 1:  # a reset of one slot must leave its neighbours alone
                played[1] = samples[0]
                runs[1] = [read_reset(env.reset_batch([played[1].task], np.array([1])), 0)]
            due = [min(len(run), len(s.actions)) - 1 for run, s in zip(runs, played)]
            result = env.step_batch(np.stack([s.actions[i] for s, i in zip(played, due)]))
            for slot, (run, sample) in enumerate(zip(runs, played)):
                if len(run) < len(sample.frames):
                    run.append(read_step(result, slot))
    for slot, (run, sample) in enumerate(zip(runs, played)):
        change = difference(sample.frames, run)
        if change:
            raise ViolationError(
                f"Playing {where(sample.task)} alone and in slot {slot} of {slots}, {change}.",
                subject.impurity(
                    "Keep slots apart: seed each from its own task, reset only env_ids, and "
                    "neither reduce over the batch axis nor multiply across it with BLAS."
                ),
            )
    return f"Each of {slots} slots has the bytes of its episode alone, across a partial reset."


@contextmanager
def _batch(subject: Subject) -> Iterator[Player]:
    """Open a batch of several slots. Afterwards the rules get a batch of one again."""
    subject.require_simulated()
    if not subject.takes_batch_size and subject.spec.capabilities.batch_size == 1:
        raise NotTestableError("It has one slot, and its factory takes no batch_size.")
    try:
        player = subject.build(SLOTS)
        if subject.takes_batch_size and player.slots != SLOTS:
            raise ViolationError(
                f"Made with batch_size={SLOTS}, it declares batch_size={player.slots}.",
                "Declare the number of slots in spec().capabilities.batch_size.",
            )
        if not player.is_batch:
            raise ViolationError(
                f"It declares batch_size={player.slots}, but is no BatchedEnvironment.",
                "Write reset_batch and step_batch, or declare batch_size=1.",
            )
        yield player
    finally:
        subject.close()


def _expect_rows(column: np.ndarray, rows: int, call: str) -> None:
    if np.shape(column) != (rows,):
        raise ViolationError(
            f"Expected {rows} rows from {call}, but got a column of shape {np.shape(column)}.",
            "Return a row for each of env_ids from reset_batch, and for all from step_batch.",
        )


def _expect_held(before: Frame, after: Frame, why: str) -> None:
    change = difference([dataclasses.replace(before, reward=0.0)], [after])
    if change:
        raise ViolationError(
            f"In a slot that {why}, {change}.",
            "Hold such a slot still: no reward, no reset, and the same observation and ending.",
        )
