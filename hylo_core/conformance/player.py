"""Drives an environment as it was written: no call is checked, and no result is corrected."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hylo_core.conformance.frames import Frame, read_mapping, read_reset, read_step
from hylo_core.conformance.report import ViolationError
from hylo_core.protocol.contracts import Action, EnvDetails, EnvSpec, TaskInstance
from hylo_core.protocol.interfaces import BatchedEnvironment


class Player:
    """One episode at a time. A batch plays it in every slot, and the first slot is read."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.spec: EnvSpec = EnvSpec.adopt(env.spec())
        self.is_batch = isinstance(env, BatchedEnvironment)
        self.slots = self.spec.capabilities.batch_size
        self._slot = 0 if self.is_batch else None

    def details(self) -> EnvDetails:
        return self.env.details() if hasattr(self.env, "details") else EnvDetails()

    def reset(self, task: TaskInstance) -> Frame:
        if self.is_batch:
            return read_reset(self.env.reset_batch([task] * self.slots), 0)
        return read_reset(self.env.reset(task))

    def step(self, action: Any) -> Frame:
        data = np.array(action, self.spec.action.dtype).reshape(self.spec.action.shape)
        if self.is_batch:
            return read_step(self.env.step_batch(np.stack([data] * self.slots)), 0)
        return read_step(self.env.step(Action(data=data)))

    def play(self, task: TaskInstance, actions: Iterable[Any]) -> list[Frame]:
        """Return the reset's frame and each step's, until the episode or the actions end."""
        return self.resume([self.reset(task)], actions)

    def resume(self, past: Sequence[Frame], actions: Iterable[Any]) -> list[Frame]:
        """Return `past`, followed by the frames of the steps that continue it."""
        frames = list(past)
        for action in actions:
            if frames[-1].ended:
                break
            frames.append(self.step(action))
        return frames

    def snapshot(self) -> Any:
        if self.is_batch:
            return self._declared("snapshot", "snapshot_batch")(np.array([0]))[0]
        return self._declared("snapshot", "snapshot")()

    def restore(self, blob: bytes) -> None:
        if self.is_batch:
            self._declared("snapshot", "restore_batch")([blob] * self.slots, np.arange(self.slots))
        else:
            self._declared("snapshot", "restore")(blob)

    def privileged_state(self) -> dict[str, Any]:
        return read_mapping(self._declared("privileged_state", "privileged_state")(), self._slot)

    def render(self, camera: str, width: int, height: int) -> Any:
        if self.is_batch:
            render = self._declared("render", "render_batch")
            return render(camera, width=width, height=height, env_ids=np.array([0]))[0]
        return self._declared("render", "render")(camera, width=width, height=height)

    def _declared(self, capability: str, method: str) -> Any:
        if not hasattr(self.env, method):
            raise ViolationError(
                f"It declares {capability}, but has no method {method}.",
                f"Write {method}, or declare {capability}=False.",
            )
        return getattr(self.env, method)
