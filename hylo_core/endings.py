"""The settings that decide when an episode ends."""

from __future__ import annotations

from dataclasses import dataclass

from hylo_core.contracts import MAX_STEPS, TaskSpec


@dataclass(frozen=True)
class EndingRule:
    """Success counts once it has held for `hold_steps`, and may end the episode."""

    terminate_on_success: bool = True
    hold_steps: int = 1


@dataclass(frozen=True)
class Horizon:
    """A task ends at its `max_steps` or at `limit`, whichever comes first.

    The `lifted` task ignores its `max_steps`, so that a limit can lengthen it too.
    """

    limit: int = MAX_STEPS
    lifted: TaskSpec | None = None

    def of(self, spec: TaskSpec) -> int:
        """Return the number of steps after which an episode of `spec` is truncated."""
        return self.limit if spec == self.lifted else min(spec.max_steps, self.limit)
