"""`play`: a policy's episodes one after another, live or as a video."""

import contextlib
import os
from typing import Any

import numpy as np

from hylo_core import CapabilityError
from hylo_core.batch.factories import Factory
from hylo_core.protocol.errors import require
from hylo_gym.interfaces.window import Window, has_display
from hylo_gym.policies.experts import expert_of
from hylo_gym.registry.entries import resolve
from hylo_gym.rollouts.job import Job, ShowProgress
from hylo_gym.rollouts.report import Report
from hylo_gym.viewing.screen import DEFAULT_SIZE, LiveView, Screen
from hylo_gym.viewing.video import open_video


class _Closed(Exception):  # noqa: N818 - no error
    """The user has closed the window."""


class _PlottedJob(Job):
    reads_reward_terms = True


class _Viewer:
    """Space pauses, C changes the camera, and Escape or Q closes."""

    view: LiveView

    def __init__(self, window: Window) -> None:
        self._window, self._is_paused = window, False

    def __call__(self, frame: np.ndarray) -> None:
        while True:
            self._window.show(frame)
            for key in self._window.keys():  # noqa: SIM118 - no dict
                if key in ("escape", "q"):
                    raise _Closed
                if key == "c":
                    frame = self.view.next_camera()
                self._is_paused ^= key == "space"
            if not self._is_paused:
                return


def play(
    id: Factory,
    policy: Any = None,
    episodes: int = 5,
    *,
    video: str | os.PathLike[str] | None = None,
    camera: str | None = None,
    size: int = DEFAULT_SIZE,
    progress: ShowProgress = lambda done, total: None,
    **keywords: Any,
) -> Report:
    """Show episodes in a window, or save them as `video`. `keywords` are as for `evaluate`.

    Without a policy it plays the expert or, if there is none, random actions.
    """
    entry = resolve(id)
    if not video and not has_display():
        raise CapabilityError("There is no display here. Save a video, with --video FILE.mp4.")
    require(*(("av", "video") if video else ("pygame", "viewer")))
    if policy is None:
        policy = "expert" if expert_of(entry) else "random"
    keywords["num_envs"] = 1
    with contextlib.ExitStack() as resources, contextlib.suppress(_Closed):
        job = _PlottedJob(resources, id, policy, episodes, **keywords)
        fps = job.batch.spec().control_hz
        if video:
            screen = Screen(resources.enter_context(open_video(video, fps)), fps, size)
            view = LiveView(job.batch, screen, camera)
        else:
            viewer = _Viewer(resources.enter_context(contextlib.closing(Window(fps))))
            view = viewer.view = LiveView(job.batch, Screen(viewer, fps, size), camera)
        job.batch.watchers.append(view)
        for _ in job.play(progress):
            pass  # the screen sees each step
    return job.report(0)
