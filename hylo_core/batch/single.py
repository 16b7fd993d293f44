"""A batch of one, as an Environment."""

from __future__ import annotations

from typing import Any

import numpy as np

from hylo_core.batch.episodes import Episodes
from hylo_core.protocol.batches import BatchedObservation, BatchedStepResult, row_of
from hylo_core.protocol.contracts import (
    Action,
    EnvDetails,
    EnvSpec,
    Observation,
    StepResult,
    TaskInstance,
)
from hylo_core.protocol.errors import ActionError, ConfigError, EpisodeError

NO_EPISODE = "No episode is running: it has ended, or never began. Call reset first."


class SingleEnvironment:
    """An `Environment` with every capability that its batch declares."""

    def __init__(self, batch: Episodes) -> None:
        if batch.batch_size != 1:
            raise ConfigError(f"Expected a batch of one, not of {batch.batch_size}.")
        self.batch = batch

    def spec(self) -> EnvSpec:
        return self.batch.spec()

    def details(self) -> EnvDetails:
        return self.batch.details()

    def reset(self, task: TaskInstance) -> Observation:
        return _observation(self.batch.reset_batch([task]))

    def step(self, action: Action) -> StepResult:
        if not isinstance(action := Action.adopt(action), Action):
            raise ActionError(f"Expected hylo_core.Action(data=...), not {action!r:.80}.")
        if not self.batch.running[0]:
            raise EpisodeError(NO_EPISODE)
        return _result(self.batch.step_batch(action.data[None]))

    def snapshot(self) -> bytes:
        return self.batch.snapshot_batch()[0]

    def restore(self, blob: bytes) -> None:
        self.batch.restore_batch([blob])

    def privileged_state(self) -> dict[str, Any]:
        return row_of(self.batch.privileged_state(), 0)

    def render(self, camera: str, *, width: int, height: int) -> np.ndarray:
        return self.batch.render_batch(camera, width=width, height=height)[0]

    def close(self) -> None:
        self.batch.close()

    def __enter__(self) -> SingleEnvironment:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _observation(rows: BatchedObservation) -> Observation:
    return Observation(
        state={key: values[0] for key, values in rows.state.items()},
        images={camera: images[0] for camera, images in rows.images.items()},
        instruction=rows.instruction[0],
        time=rows.time.item(),
        extra=row_of(rows.extra, 0),
    )


def _result(rows: BatchedStepResult) -> StepResult:
    return StepResult(
        observation=_observation(rows.observation),
        reward=rows.reward.item() if rows.has_reward is None or rows.has_reward[0] else None,
        terminated=rows.terminated.item(),
        truncated=rows.truncated.item(),
        success=rows.success.item() if rows.has_success is None or rows.has_success[0] else None,
        info=row_of(rows.info, 0),
    )
