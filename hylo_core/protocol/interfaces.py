"""The interfaces that environments implement. Their docstrings are the specification."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from hylo_core.protocol.batches import BatchedObservation, BatchedStepResult
from hylo_core.protocol.contracts import Action, EnvSpec, Observation, StepResult, TaskInstance


@runtime_checkable
class Environment(Protocol):
    """One simulation. An episode is a pure function of its TaskInstance and its actions."""

    def spec(self) -> EnvSpec:
        """Describe the environment, cheaply and without building a simulation."""

    def reset(self, task: TaskInstance) -> Observation:
        """Start the episode that `task` names. Refuse a task that can't be honoured."""

    def step(self, action: Action) -> StepResult:
        """Advance one control step. A numerical failure is `truncated` with `sim_error`."""

    def close(self) -> None:
        """Free everything. Calling it again does nothing."""


@runtime_checkable
class Snapshottable(Protocol):
    """Declared by `capabilities.snapshot`."""

    def snapshot(self) -> bytes:
        """Capture the episode, with its task and step count."""

    def restore(self, blob: bytes) -> None:
        """Continue a captured episode bit for bit."""


@runtime_checkable
class PrivilegedStateSource(Protocol):
    """Declared by `capabilities.privileged_state`."""

    def privileged_state(self) -> dict[str, Any]:
        """Return what the simulator knows and the agent must not see."""


@runtime_checkable
class Renderable(Protocol):
    """Declared by `capabilities.render`."""

    def render(self, camera: str, *, width: int, height: int) -> np.ndarray:
        """Return an upright `(height, width, 3)` uint8 image."""


@runtime_checkable
class BatchedEnvironment(Protocol):
    """`capabilities.batch_size` simulations, called slots. None of them resets by itself.

    Capabilities take the forms `snapshot_batch(env_ids)` and `restore_batch(blobs, env_ids)`,
    with one blob for each slot, `render_batch(camera, width=, height=, env_ids=)`, and a
    `privileged_state()` of `(n, …)` arrays.
    """

    def spec(self) -> EnvSpec:
        """Describe one slot, cheaply and without building a simulation."""

    def reset_batch(
        self, tasks: Sequence[TaskInstance], env_ids: np.ndarray | None = None
    ) -> BatchedObservation:
        """Start `tasks` in the slots `env_ids` (default: all), and return rows in that order."""

    def step_batch(
        self, actions: np.ndarray, env_ids: np.ndarray | None = None, *, images: bool = True
    ) -> BatchedStepResult:
        """Take an action for every slot, and return a row for every slot.

        A slot that has finished, or isn't in `env_ids`, holds still: it earns no reward and
        repeats its observation and ending. Cameras render only if `images` is true.
        """

    def close(self) -> None:
        """Free everything. Calling it again does nothing."""
