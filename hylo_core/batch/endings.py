"""The setting that decides what success does to an episode."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class EndingRule:
    """Success counts once it has held for `hold_steps`, and may end the episode."""

    terminate_on_success: bool = True
    hold_steps: int = 1
