"""The methods beside reset and step: privileged state, rendering and closing."""

from __future__ import annotations

from typing import Callable

import numpy as np

from hylo_core.conformance.player import Player
from hylo_core.conformance.report import NotTestableError, ViolationError
from hylo_core.conformance.subject import Subject

WIDTH, HEIGHT = 48, 32  # unequal, so that swapping them shows


def privileged_state(subject: Subject) -> str:
    subject.require("privileged_state")
    subject.player.reset(subject.instance(0))
    state, declared = subject.player.privileged_state(), subject.details.privileged
    if not state:
        raise ViolationError(
            "privileged_state() is empty.", "Return some keys, or declare privileged_state=False."
        )
    if declared:
        shapes = {key: np.shape(value) for key, value in state.items()}
        if shapes != declared:
            raise ViolationError(
                f"privileged_state() has the shapes {shapes}, but details() says {declared}.",
                "Return the declared keys and shapes, or change the declaration.",
            )
    _only_reads(subject, "privileged_state", Player.privileged_state)
    return f"It returns {', '.join(state)}."


def render(subject: Subject) -> str:
    subject.require("render")
    cameras = subject.details.camera_names or tuple(subject.spec.observation.cameras)
    if not cameras:
        raise NotTestableError("It names no camera. List them in details().camera_names.")
    subject.player.reset(subject.instance(0))
    for camera in cameras:
        image = np.asarray(subject.player.render(camera, WIDTH, HEIGHT))
        if image.shape != (HEIGHT, WIDTH, 3) or image.dtype != np.uint8:
            raise ViolationError(
                f"{camera!r} at width {WIDTH} and height {HEIGHT} gives {image.dtype} of shape "
                f"{image.shape}.",
                "Return uint8 of shape (height, width, 3).",
            )
    _only_reads(subject, "render", lambda player: player.render(cameras[0], WIDTH, HEIGHT))
    return f"Images from {', '.join(cameras)} are uint8, of the size that was asked for."


def close(subject: Subject) -> str:
    env = subject.player.env
    subject.player.reset(subject.instance(0))  # so that there is something to free
    subject.close()
    if subject.close_error:
        raise ViolationError(
            f"close() raises {subject.close_error!r}.",
            "Free only what was built: close may come before any reset.",
        )
    try:
        env.close()
    except Exception as error:
        raise ViolationError(
            f"A second close() raises {error!r}.", "Do nothing if it is closed already."
        ) from error
    return "It can be closed twice."


def _only_reads(subject: Subject, method: str, call: Callable[[Player], object]) -> None:
    change = subject.disturbance(call)
    if change:
        raise ViolationError(
            f"Calling {method}() changes the running episode: {change}.",
            f"Only read in {method}(): step nothing, and draw no random numbers.",
        )
