"""The episode rules: how far each slot has come, and how a step's result ends or holds it."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from hylo_core.batch.endings import EndingRule
from hylo_core.protocol.batches import (
    NOT_FINITE,
    BatchedObservation,
    BatchedStepResult,
    FlatState,
    all_true,
    any_true,
    objects,
)
from hylo_core.protocol.errors import CapabilityError


class EpisodeRules:
    """One row for each slot. A slot is `started` by a reset, and `running` until it ends."""

    def __init__(self, batch_size: int, state_size: int) -> None:
        self.started = np.zeros(batch_size, bool)
        self.running = np.zeros(batch_size, bool)
        self.horizon = np.zeros(batch_size, np.int64)
        self.steps = np.zeros(batch_size, np.int64)
        self.streak = np.zeros(batch_size, np.int64)  # steps for which success has held
        # What each slot last reported, which a slot that holds still or diverges repeats.
        self.state = np.zeros((batch_size, state_size))
        self.time = np.zeros(batch_size)
        self.success = np.zeros(batch_size, bool)
        self.terminated = np.zeros(batch_size, bool)
        self.truncated = np.zeros(batch_size, bool)
        self.sim_error = objects("", batch_size)
        self.fail_reason = objects("", batch_size)
        self._one_step = np.ones(batch_size, np.int64)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return what a snapshot stores. The horizon is left to the env that restores it."""
        names = "running steps streak state time success terminated truncated sim_error fail_reason"
        return {name: getattr(self, name) for name in names.split()}

    def begin(self, slots: np.ndarray, observation: BatchedObservation) -> None:
        """Record that `slots` were reset."""
        self.started[slots] = self.running[slots] = True
        self.success[slots] = self.terminated[slots] = self.truncated[slots] = False
        self.steps[slots] = self.streak[slots] = 0
        self.sim_error[slots] = self.fail_reason[slots] = ""
        self.state[slots] = observation.state.flat
        self.time[slots] = observation.time

    def lose(self, slots: np.ndarray) -> None:
        """Record that a call failed half way, so that only a reset makes `slots` usable again."""
        self.started[slots] = self.running[slots] = False

    def advance(
        self,
        result: BatchedStepResult,
        moving: np.ndarray | None,
        rule: EndingRule,
        name_term: Callable[[int], str],
    ) -> None:
        """Apply the rules to a simulator's `result`, in place, and record it.

        `name_term` says which part of a slot's reward isn't finite.
        """
        state = result.observation.state.flat
        if not (all_true(np.isfinite(state)) and all_true(np.isfinite(result.reward))):
            _flag_non_finite(result, name_term)
        # Not `+=`: on a batch of one, NumPy's overlap check triples its cost.
        self.steps = self.steps + (self._one_step if moving is None else moving)
        late = self.steps >= self.horizon
        # On most steps every one of these masks is all zeros, and one look at their bytes tells.
        news: Any = (result.success, result.terminated, result.truncated, late, self.success)
        if moving is not None or rule.hold_steps > 1 or 1 in b"".join(news):
            self._apply_endings(result, moving, rule, late)
        self.state[...] = state
        self.time[...] = result.observation.time

    def _apply_endings(
        self,
        result: BatchedStepResult,
        moving: np.ndarray | None,
        rule: EndingRule,
        late: np.ndarray,
    ) -> None:
        if any_true(result.truncated):
            self._discard_diverged(result)
        if rule.hold_steps > 1 or not rule.terminate_on_success:
            self._defer_success(result, moving, rule)
        if rule.terminate_on_success:
            result.terminated |= result.success
        result.truncated |= late
        if moving is not None:
            self._hold(result, (~moving).nonzero()[0])
        self.success[...] = result.success
        if any_true(result.terminated) or any_true(result.truncated):
            self._finish(result)

    def _discard_diverged(self, result: BatchedStepResult) -> None:
        diverged = (result.info["sim_error"] != "").nonzero()[0]
        self._repeat_observation(result, diverged)
        result.success[diverged] = result.terminated[diverged] = False
        result.info["fail_reason"][diverged] = ""
        for column in result.info.values():
            if column.dtype.kind == "f":
                column[diverged] = np.nan_to_num(column[diverged])

    def _defer_success(
        self, result: BatchedStepResult, moving: np.ndarray | None, rule: EndingRule
    ) -> None:
        active = self.running if moving is None else moving
        if any_true(result.terminated):
            by_success = active & result.terminated & result.success
            if any_true(by_success & (result.info["fail_reason"] == "")):
                raise CapabilityError(
                    f"This environment ends an episode on success by itself, so {rule} can't be "
                    "honoured. Give its factory a terminate_on_success keyword."
                )
        if rule.hold_steps > 1:
            np.copyto(self.streak, (self.streak + 1) * result.success, where=active)
            result.success = self.streak >= rule.hold_steps

    def _hold(self, result: BatchedStepResult, held: np.ndarray) -> None:
        self._repeat_observation(result, held)
        result.success[held] = self.success[held]
        result.terminated[held] = self.terminated[held]
        result.truncated[held] = self.truncated[held]
        result.info["sim_error"][held] = self.sim_error[held]
        result.info["fail_reason"][held] = self.fail_reason[held]

    def _repeat_observation(self, result: BatchedStepResult, slots: np.ndarray) -> None:
        result.observation.state.flat[slots] = self.state[slots]
        result.observation.time[slots] = self.time[slots]
        result.reward[slots] = 0.0

    def _finish(self, result: BatchedStepResult) -> None:
        ended = (result.terminated | result.truncated).nonzero()[0]
        self.running[ended] = False
        self.terminated[...] = result.terminated
        self.truncated[...] = result.truncated
        self.sim_error[ended] = result.info["sim_error"][ended]
        self.fail_reason[ended] = result.info["fail_reason"][ended]


def _flag_non_finite(result: BatchedStepResult, name_term: Callable[[int], str]) -> None:
    state, errors = result.observation.state, result.info["sim_error"]
    finite = np.isfinite(state.flat).all(axis=1) & np.isfinite(result.reward)
    for slot in np.flatnonzero(~finite & (errors == "")).tolist():
        errors[slot] = (non_finite_key(state, slot) or name_term(slot)) + NOT_FINITE
    result.truncated |= ~finite


def non_finite_key(state: FlatState, rows: Any) -> str:
    keys = (key for key, values in state.items() if not np.isfinite(values[rows]).all())
    return next((f"the state key {key!r}" for key in keys), "")
