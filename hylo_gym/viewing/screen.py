"""Turns the resets and steps of a batch's first slot into frames."""

from collections.abc import Callable

import numpy as np

from hylo_core import BatchedObservation, BatchedStepResult, ConfigError, Episodes
from hylo_core.batch.checks import MAX_IMAGE_SIDE, check_count
from hylo_core.protocol.batches import REWARD_PREFIX, row_of
from hylo_core.protocol.errors import unknown
from hylo_gym.viewing.plots import Plots

DEFAULT_SIZE = 480
_LINGER = 0.5  # s for which an episode's last frame stays


class Screen:
    """A Watcher that hands `show` the camera's picture and the plots, side by side."""

    def __init__(
        self,
        batch: Episodes,
        show: Callable[[np.ndarray], None],
        camera: str | None = None,
        size: int = DEFAULT_SIZE,
    ) -> None:
        self._batch, self._show = batch, show
        self._side = (check_count("size", size, MAX_IMAGE_SIDE) + 1) // 2 * 2  # H.264 needs even
        self._last_frames = max(1, round(_LINGER * batch.spec().control_hz))
        cameras = batch.cameras()
        if camera and camera not in cameras:
            raise ConfigError(unknown("camera", camera, cameras))
        self._camera = camera or next(iter(cameras), None)

    def next_camera(self) -> None:
        if self._camera:
            cameras = self._batch.cameras()
            self._camera = cameras[(cameras.index(self._camera) + 1) % len(cameras)]

    def began(self, slots: np.ndarray, observation: BatchedObservation) -> None:
        task = self._batch.tasks[0]
        self._title = f"{task.spec.id}, episode {task.episode_index}"
        instruction = observation.instruction[0] or task.spec.instruction
        self._plots, self._outcome = Plots(instruction, task.spec.max_steps), ""
        self._show(self.frame())

    def stepped(
        self, actions: np.ndarray, moving: np.ndarray | None, result: BatchedStepResult
    ) -> None:
        if moving is not None and not moving[0]:
            return
        info = row_of(result.info, 0)
        terms = {
            key.removeprefix(REWARD_PREFIX): value
            for key, value in info.items()
            if key.startswith(REWARD_PREFIX)
        }
        self._plots.add({"reward": result.reward[0], **terms})
        has_ended = not self._batch.running[0]
        failure = info["sim_error"] or info["fail_reason"] or "out of time" * has_ended
        self._outcome = "success" if result.success[0] else failure
        frame = self.frame()
        for _ in range(self._last_frames if has_ended else 1):
            self._show(frame)

    def frame(self) -> np.ndarray:
        status = f"{self._title}, step {self._batch.steps[0]}   {self._outcome}"
        parts = [self._plots.draw(self._side, status)]
        if self._camera:
            parts[:0] = self._batch.render_batch(self._camera, width=self._side, height=self._side)
        return np.hstack(parts)
