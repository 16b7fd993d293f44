"""ManiSkill as a Simulator: a scene for each slot on the CPU, or one for them all on a GPU."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from hylo_core import (
    BatchedObservation,
    BatchedStepResult,
    ConfigError,
    EnvCapabilities,
    EnvDetails,
    EnvSpec,
    FlatState,
    Layout,
    ObservationSpec,
    SnapshotError,
    TaskArray,
    TaskSpec,
)
from hylo_core.batch.simulator import Simulator
from hylo_core.formats import codec
from hylo_core.protocol.batches import any_true, objects
from hylo_core.protocol.contracts import image_specs
from hylo_core.protocol.errors import unknown
from hylo_envs.engine.cameras import SENSES, read_cameras
from hylo_envs.upstream import matching
from hylo_envs.upstream.drift import Drift
from hylo_envs.upstream.maniskill.keys import extra_keys, robot_keys
from hylo_envs.upstream.maniskill.robots import PANDA, Robot
from hylo_envs.upstream.maniskill.scene import Scene
from hylo_envs.upstream.versions import spec_version

CONTROL_HZ = 20
_BACKENDS = ("physx_cpu", "physx_cuda")


class ManiSkill(Simulator):
    """A subclass declares one task. `seen` and `hidden` name the task's own observations."""

    name: ClassVar[str]
    env_id: ClassVar[str]
    instruction: ClassVar[str]
    horizon: ClassVar[int] = 50
    robot: ClassVar[Robot] = PANDA
    seen: ClassVar[str] = "tcp_pose"  # with cameras too
    hidden: ClassVar[str] = ""  # what only privileged state holds, once there are cameras
    sensors: ClassVar[tuple[str, ...]] = ("base_camera",)
    reward_modes: ClassVar[tuple[str, ...]] = ("normalized_dense", "dense", "sparse")
    has_success: ClassVar[bool] = True
    client_keywords = ("control_mode", "reward_mode")
    snapshots_are_data = True

    def __init__(
        self,
        batch_size: int = 1,
        cameras: object = None,
        control_mode: str = "pd_joint_delta_pos",
        reward_mode: str | None = None,
        sim_backend: str = "physx_cpu",
    ) -> None:
        if sim_backend not in _BACKENDS:
            raise ConfigError(unknown("sim_backend", sim_backend, _BACKENDS))
        if reward_mode not in (None, *self.reward_modes):
            raise ConfigError(unknown("reward_mode", reward_mode, self.reward_modes))
        mode, self._cameras = (
            self.robot.upstream_mode(control_mode),
            read_cameras(cameras, self.sensors, SENSES),
        )
        self._keywords = {
            "control_mode": mode,
            "reward_mode": reward_mode or self.reward_modes[0],
            "sim_backend": sim_backend,
        }
        self._on_cpu = sim_backend == "physx_cpu"
        self._width = 1 if self._on_cpu else batch_size  # the slots of one scene
        self._scenes: dict[int, Scene] = {}  # by their first slots
        self._hidden = list(extra_keys(self.hidden.split()))
        self._keys = [*robot_keys(self.robot, mode), *extra_keys(self.seen.split())]
        self._keys += [] if self._cameras else self._hidden
        self._spec = self._declare(batch_size, mode)
        self._layout = Layout(self._spec.observation.state)
        self._state = np.zeros((batch_size, self._layout.size))
        self._instructions, self._steps = objects("", batch_size), np.zeros(batch_size)
        self._actions: list[list[np.ndarray]] = [[] for _ in range(batch_size)]
        self._drift = Drift("On a GPU, ManiSkill", batch_size)
        images = image_specs(self._spec, self.details())
        self._frames = {k: np.zeros((batch_size, *v.shape), v.dtype) for k, v in images.items()}
        self._undrawn: set[int] = set()

    @classmethod
    def tasks(cls) -> TaskSpec:
        id_ = cls.name.replace(".", "/")
        return TaskSpec(id=id_, version="1", instruction=cls.instruction, max_steps=cls.horizon)

    def _declare(self, batch_size: int, mode: str) -> EnvSpec:
        return EnvSpec(
            name=self.name,
            version=spec_version({"mani_skill": "3.0.1", "sapien": "3.0.3"}),
            observation=ObservationSpec(
                state={
                    **{key.name: (key.size,) for key in self._keys},
                    **self._cameras.state_shapes(),
                },
                units={key.name: key.unit for key in self._keys},
                cameras=self._cameras.image_shapes(),
            ),
            action=self.robot.action_space(mode),
            control_hz=CONTROL_HZ,
            capabilities=EnvCapabilities(
                seedable=self._on_cpu,  # a GPU batch has one generator
                snapshot=self._on_cpu,
                render=self._on_cpu,
                privileged_state=bool(self._hidden),
                batch_size=batch_size,
            ),
        )

    def spec(self) -> EnvSpec:
        return self._spec

    def details(self) -> EnvDetails:
        return EnvDetails(
            privileged={key.name: (key.size,) for key in self._hidden},
            camera_names=("render_camera", *self.sensors),
            saves="actions",
            image_dtypes=self._cameras.image_dtypes(),
        )

    def fingerprint(self) -> str:
        return self._keywords["control_mode"]

    def check_task(self, spec: TaskSpec) -> None:
        matching.check_task(spec, [self.tasks()])

    def reset(self, tasks: TaskArray, slots: np.ndarray) -> BatchedObservation:
        firsts = slots - slots % self._width
        for first in dict.fromkeys(firsts.tolist()):
            if first not in self._scenes:
                self._scenes[first] = Scene(
                    self.env_id, self._width, self._cameras, **self._keywords
                )
            self._scenes[first].reset(tasks.seeds[firsts == first], slots[firsts == first] - first)
            self._read(first)
        for slot, scenario in zip(slots.tolist(), tasks.scenarios):
            self._instructions[slot], self._actions[slot] = scenario.spec.instruction, []
        self._steps[slots] = 0
        self._drift.reset(slots)
        observation = self._observe(slots, images=True)
        observation.extra["starts_solved"] = self._flags("success")[slots]
        if self._cameras.that_give("segmentation"):
            names = [json.dumps(self._scenes[first].segment_names()) for first in firsts.tolist()]
            observation.extra["segment_names"] = np.array(names, object)
        return observation

    def step(
        self, actions: np.ndarray, moving: np.ndarray | None, images: bool
    ) -> BatchedStepResult:
        size, width = len(actions), self._width
        rewards = np.zeros(size)
        if not self._on_cpu and (moving is None or any_true(moving)):
            self._drift.step(moving)
        for first, scene in self._scenes.items():
            rows = slice(first, first + width)
            if moving is None or any_true(moving[rows]):
                rewards[rows] = scene.step(actions[rows])
                self._steps[rows] += 1
                self._read(first)
                if self._on_cpu:
                    self._actions[first].append(actions[first].copy())
        failed, reasons = self._flags("fail"), objects("", size)
        reasons[failed] = "fail"
        return BatchedStepResult(
            self._observe(slice(None), images),
            rewards,
            failed,
            np.zeros(size, bool),
            self._flags("success"),
            {"sim_error": objects("", size), "fail_reason": reasons},
            has_success=None if self.has_success else np.zeros(size, bool),
        )

    def _flags(self, name: str) -> np.ndarray:
        flags = np.zeros(len(self._state), bool)
        for first, scene in self._scenes.items():
            flags[first : first + self._width] = scene.flag(name)
        return flags

    def _read(self, first: int) -> None:
        scene = self._scenes[first]
        parts = [key.read(scene.arrays[key.source], scene.base) for key in self._keys]
        for name in self._cameras.that_give("calibration"):
            parts += scene.calibration(name)
        np.concatenate(parts, axis=1, out=self._state[first : first + self._width])
        self._undrawn.add(first)

    def _observe(self, slots: np.ndarray | slice, images: bool) -> BatchedObservation:
        while images and self._undrawn:
            first = self._undrawn.pop()
            for name, camera in self._cameras.items():
                for key, drawn in self._scenes[first].images(name, camera).items():
                    self._frames[key][first : first + self._width] = drawn
        return BatchedObservation(
            FlatState(self._state[slots].copy(), self._layout),
            {name: frames[slots].copy() for name, frames in self._frames.items() if images},
            self._instructions[slots].copy(),
            self._steps[slots] / CONTROL_HZ,
            {},
        )

    def privileged_state(self) -> dict[str, np.ndarray]:
        scenes = [self._scenes[first] for first in sorted(self._scenes)]
        return {
            key.name: np.concatenate(
                [key.read(scene.arrays[key.source], scene.base) for scene in scenes], dtype=float
            )
            for key in self._hidden
        }

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        frames = [self._scenes[slot].render(camera, width, height) for slot in slots.tolist()]
        return np.concatenate(frames)

    def save(self, slots: np.ndarray) -> list[bytes]:
        """The episode's actions. PhysX's own state leaves out its contacts, so it isn't exact."""
        size = math.prod(self._spec.action.shape)
        return [
            codec.pack([np.reshape(self._actions[slot], (-1, size)), self._state[slot]])
            for slot in slots.tolist()
        ]

    def load(self, states: Sequence[bytes], slots: np.ndarray) -> None:
        for slot, state in zip(slots.tolist(), states):
            actions, reached = codec.unpack(state)
            for action in actions:
                self._scenes[slot].step(action[None])
            self._actions[slot], self._steps[slot] = list(actions), len(actions)
            self._read(slot)
            if not np.array_equal(self._state[slot], reached):
                raise SnapshotError("This snapshot's actions led elsewhere here than they did.")

    def close(self) -> None:
        while self._scenes:
            self._scenes.popitem()[1].env.close()
