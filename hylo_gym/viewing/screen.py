"""The frames of an episode: a camera's picture, and its rewards plotted beside that."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from hylo_core import BatchedObservation, BatchedStepResult, ConfigError, Episodes, TaskInstance
from hylo_core.batch.checks import MAX_IMAGE_SIDE, check_count
from hylo_core.protocol.batches import REWARD_PREFIX, row_of
from hylo_core.protocol.contracts import SHOWCASE
from hylo_core.protocol.errors import unknown
from hylo_gym.viewing.plots import Plots

DEFAULT_SIZE = 480
_LINGER = 0.5  # s for which an episode's last frame stays


def choose_camera(camera: str | None, cameras: Sequence[str]) -> str | None:
    if camera and camera not in cameras:
        raise ConfigError(unknown("camera", camera, cameras))
    return camera or (SHOWCASE if SHOWCASE in cameras else next(iter(cameras), None))


class Screen:
    """It hands each frame to `output`."""

    def __init__(
        self, output: Callable[[np.ndarray], None], fps: float, size: int = DEFAULT_SIZE
    ) -> None:
        self._output, self._last_frames = output, max(1, round(_LINGER * fps))
        self.side = (check_count("size", size, MAX_IMAGE_SIDE) + 1) // 2 * 2  # H.264 needs even

    def begin(self, task: TaskInstance, instruction: str | None) -> None:
        self._title = f"{task.spec.id}, episode {task.episode_index}"
        self._plots = Plots(instruction or task.spec.instruction, task.spec.max_steps)
        self._steps, self._outcome, self._has_ended = 0, "", False

    def add(self, paid: Mapping[str, float], success: object, ended_by: str) -> None:
        """Take in a step. `ended_by` is empty unless it is the last."""
        self._plots.add(paid)
        self._steps += 1
        self._outcome, self._has_ended = "success" if success else ended_by, bool(ended_by)

    def frame(self, picture: np.ndarray | None) -> np.ndarray:
        plots = self._plots.draw(self.side, f"{self._title}, step {self._steps}   {self._outcome}")
        return plots if picture is None else np.hstack([picture, plots])

    def show(self, picture: np.ndarray | None) -> None:
        frame = self.frame(picture)
        for _ in range(self._last_frames if self._has_ended else 1):
            self._output(frame)


class LiveView:
    """A Watcher that shows a batch's first slot on a Screen."""

    def __init__(self, batch: Episodes, screen: Screen, camera: str | None) -> None:
        self._batch, self._screen = batch, screen
        self._camera = choose_camera(camera, batch.cameras())

    def next_camera(self) -> np.ndarray:
        """Return the present frame, as the next camera sees it."""
        if self._camera:
            cameras = self._batch.cameras()
            self._camera = cameras[(cameras.index(self._camera) + 1) % len(cameras)]
        return self._screen.frame(self._picture())

    def began(self, slots: np.ndarray, observation: BatchedObservation) -> None:
        self._screen.begin(self._batch.tasks[0], observation.instruction[0])
        self._screen.show(self._picture())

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
        reason = info["sim_error"] or info["fail_reason"] or "out of time"
        ended_by = "" if self._batch.running[0] else reason
        self._screen.add({"reward": result.reward[0], **terms}, result.success[0], ended_by)
        self._screen.show(self._picture())

    def _picture(self) -> np.ndarray | None:
        if not self._camera:
            return None
        side = self._screen.side
        return self._batch.render_batch(self._camera, width=side, height=side)[0]
