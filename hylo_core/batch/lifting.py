"""Other people's environments as Simulators: any Environments, or any BatchedEnvironment."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hylo_core.batch.simulator import Simulator
from hylo_core.batch.task_array import TaskArray
from hylo_core.formats import codec
from hylo_core.protocol.batches import BatchedObservation, BatchedStepResult, Layout, objects
from hylo_core.protocol.contracts import (
    Action,
    EnvDetails,
    EnvSpec,
    Observation,
    StepResult,
    TaskSpec,
    image_specs,
)
from hylo_core.protocol.errors import ConfigError, EnvironmentFault

_STRING_KEYS = ("sim_error", "fail_reason")


class _Foreign(Simulator):
    """Asks `env` for the optional facts, which the protocol doesn't oblige it to have."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._spec = EnvSpec.adopt(env.spec())
        self._layout = Layout(self._spec.observation.state)

    def spec(self) -> EnvSpec:
        return self._spec

    def details(self) -> EnvDetails:
        details: EnvDetails = self._env.details() if hasattr(self._env, "details") else EnvDetails()
        # Whatever is inside, only its snapshots are within reach.
        return (
            details.model_copy(update={"saves": "bytes"}) if details.saves == "arrays" else details
        )

    def fingerprint(self) -> str:
        return self._env.fingerprint() if hasattr(self._env, "fingerprint") else ""

    def listed_tasks(self) -> tuple[TaskSpec, ...]:
        tasks = self._env.listed_tasks() if hasattr(self._env, "listed_tasks") else ()
        return tuple(map(TaskSpec.adopt, tasks))

    def check_task(self, spec: TaskSpec) -> None:
        if hasattr(self._env, "check_task"):
            self._env.check_task(spec)


class LiftedEnvironments(_Foreign):
    """Environments with equal specs, stepped one after another."""

    def __init__(self, envs: Sequence[Any]) -> None:
        if not envs or any(env.spec() != envs[0].spec() for env in envs):
            raise ConfigError("A batch needs one or more environments, all with the same spec.")
        super().__init__(envs[0])
        self.envs = list(envs)
        self._spec = self._spec.with_capabilities(batch_size=len(envs))
        seen, images = self._spec.observation, image_specs(self._spec, self.details())
        self._blank = Observation(
            state={key: np.zeros(shape) for key, shape in seen.state.items()},
            images={key: np.zeros(*image) for key, image in images.items()},
        )
        self._latest = [_at_rest(self._blank)] * len(envs)

    def reset(self, tasks: TaskArray, slots: np.ndarray) -> BatchedObservation:
        for slot, task in zip(slots, tasks):
            first = Observation.adopt(self.envs[slot].reset(task))
            self._latest[slot] = _at_rest(copy.deepcopy(first))
        return self._stack(slots.tolist(), images=True)

    def step(
        self, actions: np.ndarray, moving: np.ndarray | None, images: bool
    ) -> BatchedStepResult:
        actions = actions.astype(self._spec.action.dtype)
        for slot in range(len(self.envs)) if moving is None else np.flatnonzero(moving):
            before = self._latest[slot]
            result = StepResult.adopt(self.envs[slot].step(Action(data=actions[slot])))
            result = copy.deepcopy(result)  # an environment may reuse its buffers
            if result.info.get("sim_error"):
                update = {"observation": before.observation, "truncated": True}
                result = result.model_copy(update=update)
            self._latest[slot] = result
        results = self._latest
        return BatchedStepResult(
            self._stack(range(len(results)), images),
            np.array([result.reward or 0.0 for result in results]),
            np.array([result.terminated for result in results]),
            np.array([result.truncated for result in results]),
            np.array([bool(result.success) for result in results]),
            _with_strings(stack_rows([result.info for result in results]), len(results)),
            np.array([result.reward is not None for result in results]),
            np.array([result.success is not None for result in results]),
        )

    def frames(self, slots: Sequence[int]) -> dict[str, np.ndarray]:
        """Return the images of the latest observations."""
        return stack_rows([self._latest[slot].observation.images for slot in slots])

    def _stack(self, slots: Sequence[int], images: bool) -> BatchedObservation:
        observations = [self._latest[slot].observation for slot in slots]
        state = stack_rows([observation.state for observation in observations])
        return BatchedObservation(
            self._layout.join(state, len(observations)),
            self.frames(slots) if images else {},
            np.array([observation.instruction for observation in observations], object),
            np.array([observation.time for observation in observations]),
            stack_rows([observation.extra for observation in observations]),
        )

    def save(self, slots: np.ndarray) -> list[bytes]:
        return [
            codec.pack([self.envs[slot].snapshot(), self._latest[slot].model_dump()])
            for slot in slots
        ]

    def load(self, states: Sequence[bytes], slots: np.ndarray) -> None:
        for slot, state in zip(slots, states):
            blob, latest = codec.unpack(state)
            self.envs[slot].restore(blob)
            self._latest[slot] = StepResult.model_validate(latest)

    def privileged_state(self) -> dict[str, np.ndarray]:
        return stack_rows([env.privileged_state() for env in self.envs])

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        return np.stack([self.envs[i].render(camera, width=width, height=height) for i in slots])

    def close(self) -> None:
        with contextlib.ExitStack() as stack:  # one that fails doesn't keep the others open
            for env in self.envs:
                stack.callback(env.close)


class ForeignBatch(_Foreign):
    """A BatchedEnvironment, whose results are copied and checked against its spec."""

    def reset(self, tasks: TaskArray, slots: np.ndarray) -> BatchedObservation:
        return self._adopt(copy.deepcopy(self._env.reset_batch(tasks, slots)), len(slots))

    def step(
        self, actions: np.ndarray, moving: np.ndarray | None, images: bool
    ) -> BatchedStepResult:
        slots = None if moving is None else np.flatnonzero(moving)
        result: BatchedStepResult = copy.deepcopy(
            self._env.step_batch(actions.astype(self._spec.action.dtype), slots, images=images)
        )
        result.observation = self._adopt(result.observation, len(actions))
        result.reward = np.array(result.reward, np.float64)
        result.success = np.array(result.success, bool)
        result.info = _with_strings(result.info, len(actions))
        result.terminated = np.array(result.terminated, bool)
        result.truncated = np.array(result.truncated, bool) | (result.info["sim_error"] != "")
        return result

    def _adopt(self, observation: BatchedObservation, rows: int) -> BatchedObservation:
        observation.state = self._layout.join(observation.state, rows)
        return observation

    def save(self, slots: np.ndarray) -> list[bytes]:
        return list(self._env.snapshot_batch(slots))

    def load(self, states: Sequence[bytes], slots: np.ndarray) -> None:
        self._env.restore_batch(states, slots)

    def privileged_state(self) -> dict[str, np.ndarray]:
        return {key: np.array(values) for key, values in self._env.privileged_state().items()}

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        return np.array(self._env.render_batch(camera, width=width, height=height, env_ids=slots))

    def close(self) -> None:
        self._env.close()


def stack_rows(rows: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Join one mapping for each slot. A slot that lacks a key gets a zero, "" or None."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: stack_column(key, [row.get(key) for row in rows]) for key in keys}


def stack_column(key: str, values: list[Any]) -> np.ndarray:
    """Join one key's values. None stands for a slot that lacks it."""
    sample = next((value for value in values if value is not None), None)
    if isinstance(sample, (bool, int, float, np.number, np.bool_, np.ndarray)):
        zero = np.zeros_like(sample)
        try:
            return np.array([zero if value is None else value for value in values])
        except ValueError as error:
            raise EnvironmentFault(f"The shape of {key!r} differs between slots.") from error
    column = objects("" if isinstance(sample, str) else None, len(values))
    for slot, value in enumerate(values):
        if value is not None:
            column[slot] = copy.deepcopy(value)
    return column


def _with_strings(info: Mapping[str, np.ndarray], rows: int) -> dict[str, np.ndarray]:
    strings = {
        key: np.array([str(value or "") for value in info.get(key, [""] * rows)], object)
        for key in _STRING_KEYS
    }
    return {**info, **strings}


def _at_rest(observation: Observation) -> StepResult:
    return StepResult(observation=observation, reward=None, terminated=False, truncated=False)
