"""A manager-based env as a Simulator."""

from __future__ import annotations

import contextlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from hylo_core import (
    BatchedObservation,
    BatchedStepResult,
    BoxSpace,
    ConfigError,
    EnvCapabilities,
    EnvDetails,
    EnvironmentFault,
    EnvSpec,
    FlatState,
    Layout,
    ObservationSpec,
    TaskArray,
    TaskSpec,
)
from hylo_core.batch.simulator import Simulator
from hylo_core.protocol.batches import all_true, any_true, objects
from hylo_core.protocol.errors import unknown
from hylo_envs.upstream import matching
from hylo_envs.upstream.drift import Drift
from hylo_envs.upstream.manager_based.declaration import SUCCESS, Declaration, declaration_of
from hylo_envs.upstream.versions import spec_version

ACTION_LIMIT = 100.0  # they have none, and learners need one


def _array(tensor: Any) -> np.ndarray:
    """Return a copy: they reuse their tensors."""
    return np.array(tensor.cpu().numpy())


def _rows(observed: Mapping[str, Any], groups: Sequence[str]) -> np.ndarray:
    """Join `groups` into one new `(n, size)` array. A group is a tensor, or a dict of them."""
    parts = [observed[group] for group in groups]
    tensors = [t for part in parts for t in (part.values() if isinstance(part, dict) else [part])]
    return np.concatenate([t.cpu().numpy().reshape(len(t), -1) for t in tensors], axis=1)


class ManagerBased(Simulator):
    """A task that isn't `declared` is built at once, to learn its spec."""

    name: ClassVar[str]
    tested_versions: ClassVar[Mapping[str, str]]
    policy_group: ClassVar[str]
    resets_itself: ClassVar[bool]  # within the step that ends an episode
    env_id: str | None = None
    instruction: ClassVar[str] = ""
    declared: ClassVar[Declaration | None] = None
    judges_success: ClassVar[bool] = False  # in `success`, without a termination term

    def __init__(
        self,
        batch_size: int = 1,
        env_id: str | None = None,
        device: str | None = None,
        groups: Sequence[str] | None = None,
    ) -> None:
        if bool(env_id) == bool(self.env_id):
            raise ConfigError(f"{self.name} {'takes no' if env_id else 'needs an'} env_id.")
        self.env_id, self.batch_size, self._device = env_id or self.env_id, batch_size, device
        self._version, self.resources = spec_version(self.tested_versions), contextlib.ExitStack()
        self.env: Any = None
        self._declared = self.declared or self._build(seed=0)
        self._sort_groups([groups] if isinstance(groups, str) else groups or [self.policy_group])
        self._instructions, self._steps = objects("", batch_size), np.zeros(batch_size)
        self._drift, self._ended = Drift(self.name, batch_size), np.zeros(batch_size, bool)

    def _sort_groups(self, seen: Sequence[str]) -> None:
        """What isn't `seen` is privileged."""
        known = self._declared.groups
        for group in seen:
            if group not in known:
                raise ConfigError(unknown("observation group", group, known))
        hidden = [group for group in known if group not in seen]
        self._layout, self._hidden = self._layout_of(seen), self._layout_of(hidden)
        self._state = np.zeros((self.batch_size, self._layout.size))
        self._privileged = np.zeros((self.batch_size, self._hidden.size))
        pairs = (seen, self._state), (hidden, self._privileged)
        self._readings = [(groups, values) for groups, values in pairs if values.size]

    def _layout_of(self, groups: Sequence[str]) -> Layout:
        return Layout(
            {
                term if group == self.policy_group else f"{group}_{term}": (size,)
                for group in groups
                for term, size in self._declared.groups[group].items()
            }
        )

    @abstractmethod
    def make(self, device: str, seed: int) -> Any:
        """Return the env, without its time limit: the episode rules have their own."""

    def success(self) -> Any:
        """Return a tensor with a flag for each slot."""
        return self.env.termination_manager.get_term(SUCCESS)

    def _build(self, seed: int) -> Declaration:
        import torch

        device = self._device or ("cuda:0" if torch.cuda.is_available() else "cpu")
        self.env, self._tensor = self.make(device, seed), torch.as_tensor
        self.resources.callback(self.env.close)
        found = declaration_of(self.env)
        if self.declared and found != self.declared:
            raise EnvironmentFault(f"{self.env_id} is {found} here, and not {self.declared}.")
        return found

    def spec(self) -> EnvSpec:
        size = len(self._declared.labels)
        return EnvSpec(
            name=self.name,
            version=self._version,
            observation=ObservationSpec(state=self._layout.shapes),
            action=BoxSpace(
                shape=(size,),
                low=(-ACTION_LIMIT,) * size,
                high=(ACTION_LIMIT,) * size,
                dtype="float32",
            ),
            control_hz=self._declared.control_hz,
            capabilities=EnvCapabilities(
                seedable=False, privileged_state=bool(self._hidden.size), batch_size=self.batch_size
            ),
        )

    def details(self) -> EnvDetails:
        return EnvDetails(action_labels=self._declared.labels, privileged=self._hidden.shapes)

    def listed_tasks(self) -> tuple[TaskSpec, ...]:
        id_, horizon = f"{self.name.partition('.')[0]}/{self.env_id}", self._declared.horizon
        return (TaskSpec(id=id_, version="1", instruction=self.instruction, max_steps=horizon),)

    def check_task(self, spec: TaskSpec) -> None:
        matching.check_task(spec, self.listed_tasks())

    def reset(self, tasks: TaskArray, slots: np.ndarray) -> BatchedObservation:
        seed = int(tasks.seeds[0]) % 2**32 if len(slots) else 0
        is_new = self.env is None
        if is_new:
            self._build(seed)
        if is_new or len(slots) == self.batch_size:  # there is one generator for all
            observed = self.env.reset(seed=seed)[0]
        elif self.resets_itself and all_true(self._ended[slots]):
            observed = self.env.obs_buf  # it began their next episodes already
        else:
            observed = self._reset_rows(slots)
        for groups, values in self._readings:
            values[slots] = _rows(observed, groups)[slots]
        self._instructions[slots] = [scenario.spec.instruction for scenario in tasks.scenarios]
        self._steps[slots], self._ended[slots] = 0, False
        self._drift.reset(slots)
        return self._observe(slots)

    def _reset_rows(self, slots: np.ndarray) -> Any:
        return self.env.reset(env_ids=self._tensor(slots, device=self.env.device))[0]

    def step(
        self, actions: np.ndarray, moving: np.ndarray | None, images: bool
    ) -> BatchedStepResult:
        size, has_success = self.batch_size, self._declared.has_success_term or self.judges_success
        reward, reasons = np.zeros(size), objects("", size)
        terminated, truncated, success = np.zeros((3, size), bool)
        if moving is None or any_true(moving):
            reward[:], terminated[:], truncated[:] = self._advance(actions, moving)
            if has_success:
                success[:] = _array(self.success())
            if any_true(terminated):
                self._name_failures(reasons, terminated)
        return BatchedStepResult(
            self._observe(slice(None)),
            reward,
            terminated,
            truncated,
            success,
            {"sim_error": objects("", size), "fail_reason": reasons},
            has_success=None if has_success else np.zeros(size, bool),
        )

    def _advance(self, actions: np.ndarray, moving: np.ndarray | None) -> list[np.ndarray]:
        self._drift.step(moving)
        if not self.resets_itself and any_true(self._ended):  # one ended row would block them all
            self._reset_rows(np.flatnonzero(self._ended))
        commands = (actions if moving is None else actions * moving[:, None]).astype(np.float32)
        observed, *tensors, extras = self.env.step(self._tensor(commands, device=self.env.device))
        reward, terminated, truncated = map(_array, tensors)
        self._ended, rows = terminated | truncated, slice(None) if moving is None else moving
        for groups, values in self._readings:
            latest = _rows(observed, groups)
            if self.resets_itself and any_true(self._ended):  # `final_obs` is stale in other rows
                latest[self._ended] = _rows(extras["final_obs"], groups)[self._ended]
            values[rows] = latest[rows]
        self._steps += 1
        return [reward, terminated, truncated]

    def _name_failures(self, reasons: np.ndarray, terminated: np.ndarray) -> None:
        manager = self.env.termination_manager
        for term in reversed(manager.active_terms):
            if term != SUCCESS and not manager.get_term_cfg(term).time_out:
                reasons[terminated & _array(manager.get_term(term))] = term

    def _observe(self, slots: np.ndarray | slice) -> BatchedObservation:
        return BatchedObservation(
            FlatState(self._state[slots].copy(), self._layout),
            {},
            self._instructions[slots].copy(),
            self._steps[slots] / self._declared.control_hz,
            {},
        )

    def privileged_state(self) -> dict[str, np.ndarray]:
        return dict(FlatState(self._privileged.copy(), self._hidden))

    def close(self) -> None:
        self.resources.close()
