"""Keeps the histories, delays and filters of Isaac Lab's observations true to each episode.

Left alone, its `final_obs` lacks the last step, and a partial reset adds a step to every row.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np


class ObservationHistory:
    def __init__(self, manager: Any) -> None:
        def of_all_groups(buffers: Any) -> list[Any]:
            return [each for group in buffers.values() for each in group.values()]

        self._delays = of_all_groups(manager._group_obs_term_delay_buffer)
        self._keepers = [
            *of_all_groups(manager._group_obs_term_history_buffer),
            *self._delays,
            *manager._group_obs_class_instances,
        ]
        if self._keepers:
            self._compute, manager.compute = manager.compute, self._look_ahead

    def _look_ahead(self, update_history: bool = False) -> Any:
        """Give what an update would, and keep its changes only if one was asked for."""
        saved = [] if update_history else self._save()
        observed = self._compute(update_history=True)
        for keeper, name, before in saved:
            getattr(keeper, name).copy_(before)
        return observed

    @contextlib.contextmanager
    def kept_outside(self, slots: np.ndarray, batch_size: int) -> Iterator[None]:
        """Undo, for every other row, the step that a reset of `slots` adds."""
        saved, others = self._save(), np.setdiff1d(np.arange(batch_size), slots).tolist()
        yield
        for keeper, name, before in saved:
            tensor = getattr(keeper, name)
            is_by_time = name == "_buffer" and getattr(keeper, "_stack_dim_internal", None) is None
            if is_by_time:  # a delay's ring has turned by one, for all rows
                tensor[:, others] = before.roll(int(keeper in self._delays), 0)[:, others]
            elif name != "_write_index" and tensor.shape[:1] == (batch_size,):
                tensor[others] = before[others]

    def _save(self) -> list[tuple[Any, str, Any]]:
        return [
            (keeper, name, value.clone())
            for keeper in self._keepers
            for name, value in vars(keeper).items()
            if hasattr(value, "clone")
        ]
