"""A Simulator made of several, each of which has a run of neighbouring slots."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hylo_core.batch.lifting import stack_column
from hylo_core.batch.simulator import Simulator
from hylo_core.batch.task_array import TaskArray
from hylo_core.protocol.batches import BatchedObservation, BatchedStepResult, FlatState
from hylo_core.protocol.contracts import EnvDetails, EnvSpec, TaskSpec
from hylo_core.protocol.errors import ConfigError

_IN_ORDER = slice(None)


class Group(Simulator):
    """The members must have the same spec, apart from their number of slots."""

    def __init__(self, members: Sequence[Simulator]) -> None:
        self.members = list(members)
        self._sizes = [member.spec().capabilities.batch_size for member in members]
        self._bounds = np.cumsum([0, *self._sizes])
        self._rows = list(itertools.starmap(slice, itertools.pairwise(self._bounds.tolist())))
        first, *others = (m.spec().with_capabilities(batch_size=sum(self._sizes)) for m in members)
        if any(other != first for other in others):
            self.close()
            raise ConfigError("The simulators of one batch have different specs.")
        self._spec = first

    def spec(self) -> EnvSpec:
        return self._spec

    def details(self) -> EnvDetails:
        return self.members[0].details()

    def listed_tasks(self) -> tuple[TaskSpec, ...]:
        return self.members[0].listed_tasks()

    def check_task(self, spec: TaskSpec) -> None:
        self.members[0].check_task(spec)

    def fingerprint(self) -> str:
        return self.members[0].fingerprint()

    def reset(self, tasks: TaskArray, slots: np.ndarray) -> BatchedObservation:
        return _join_observations(*self._by_slot("reset", slots, lambda rows: [tasks[rows]]))

    def step(
        self, actions: np.ndarray, moving: np.ndarray | None, images: bool
    ) -> BatchedStepResult:
        parts = _results(
            member.begin("step", actions[rows], None if moving is None else moving[rows], images)
            for member, rows in zip(self.members, self._rows, strict=True)
        )
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in ("reward", "terminated", "truncated", "success")
        }
        return BatchedStepResult(
            observation=_join_observations([part.observation for part in parts]),
            info=_join_columns([part.info for part in parts], self._sizes),
            has_reward=self._join_masks([part.has_reward for part in parts]),
            has_success=self._join_masks([part.has_success for part in parts]),
            **columns,
        )

    def save(self, slots: np.ndarray) -> list[bytes]:
        parts, order = self._by_slot("save", slots, lambda rows: [])
        return np.array(list(itertools.chain(*parts)), object)[order].tolist()

    def load(self, states: Sequence[bytes], slots: np.ndarray) -> None:
        column = np.array(states, object)
        self._by_slot("load", slots, lambda rows: [column[rows].tolist()])

    def privileged_state(self) -> dict[str, np.ndarray]:
        return self._from_all("privileged_state")

    def state_arrays(self) -> dict[str, np.ndarray]:
        return self._from_all("state_arrays")

    def _from_all(self, method: str) -> dict[str, np.ndarray]:
        return _join_columns(_results(member.begin(method) for member in self.members), self._sizes)

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        parts, order = self._by_slot("render", slots, lambda rows: [camera, width, height])
        return np.concatenate(parts)[order]

    def close(self) -> None:
        with contextlib.ExitStack() as stack:  # one that fails doesn't keep the others open
            for member in self.members:
                stack.callback(member.close)

    def _by_slot(
        self, method: str, slots: np.ndarray, arguments: Callable[[np.ndarray], list[Any]]
    ) -> tuple[list[Any], Any]:
        """Call the members that own `slots`, each with `arguments(its rows)` and its own slots.

        Return their results, and the index that puts the joined rows in the order of `slots`.
        """
        owners = self._bounds.searchsorted(slots, "right") - 1
        rows = {i: (owners == i).nonzero()[0] for i in sorted(set(owners.tolist())) or [0]}
        parts = _results(
            self.members[i].begin(method, *arguments(own), slots[own] - self._bounds[i])
            for i, own in rows.items()
        )
        return parts, np.concatenate(list(rows.values())).argsort() if len(rows) > 1 else _IN_ORDER

    def _join_masks(self, masks: list[np.ndarray | None]) -> np.ndarray | None:
        """In these masks, None stands for all True."""
        if all(mask is None for mask in masks):
            return None
        sized = zip(masks, self._sizes, strict=True)
        return np.concatenate([np.ones(n, bool) if mask is None else mask for mask, n in sized])


def _results(calls: Iterable[Callable[[], Any]]) -> list[Any]:
    """Begin every call, then wait for each. An error must not leave a later reply unread."""
    results, errors = [], []
    for wait in list(calls):
        try:
            results.append(wait())
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return results


def _join_observations(
    parts: list[BatchedObservation], order: Any = _IN_ORDER
) -> BatchedObservation:
    if len(parts) == 1:
        return parts[0]
    sizes = [len(part.time) for part in parts]
    return BatchedObservation(
        FlatState(np.concatenate([p.state.flat for p in parts])[order], parts[0].state.layout),
        _join_columns([part.images for part in parts], sizes, order),
        np.concatenate([part.instruction for part in parts])[order],
        np.concatenate([part.time for part in parts])[order],
        _join_columns([part.extra for part in parts], sizes, order),
    )


def _join_columns(
    parts: list[Mapping[str, np.ndarray]], sizes: list[int], order: Any = _IN_ORDER
) -> dict[str, np.ndarray]:
    joined = {}
    for key in dict.fromkeys(itertools.chain(*parts)):
        if all(key in part for part in parts):
            joined[key] = np.concatenate([part[key] for part in parts])[order]
        else:  # fill the gaps as one batch would have
            columns = (part.get(key, [None] * n) for part, n in zip(parts, sizes, strict=True))
            joined[key] = stack_column(key, list(itertools.chain(*columns)))[order]
    return joined
