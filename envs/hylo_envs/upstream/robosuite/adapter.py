"""One env of robosuite 1.4 or 1.5, behind the protocol."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from hylo_core import (
    Action,
    BoxSpace,
    EnvCapabilities,
    EnvDetails,
    EnvSpec,
    Observation,
    ObservationSpec,
    StepResult,
    TaskInstance,
    TaskSpec,
)
from hylo_core.batch.factories import check_keywords, list_tasks
from hylo_core.batch.lifting import LiftedEnvironments, stack_rows
from hylo_core.formats import codec
from hylo_envs.engine.cameras import SENSES, Camera, opencv_axes, pinhole, read_cameras
from hylo_envs.upstream import matching
from hylo_envs.upstream.frames import BaseFrame
from hylo_envs.upstream.robosuite import instants, saving
from hylo_envs.upstream.versions import spec_version

CONTROL_HZ = 20
_OPEN_WIDTH = 0.08  # m
_ARM_KEYS = {
    "joint_pos": (7, "rad"),
    "joint_vel": (7, "rad/s"),
    "eef_pos": (3, "m"),
    "eef_quat": (4, "xyzw"),
    "gripper": (1, "0 closed, 1 open"),
    "finger_pos": (2, "m"),
}
_BASE_KEYS = {"base_pos": (3, "m, world"), "base_quat": (4, "xyzw, world")}
_ARM_SENSORS = [
    f"robot0_{name}" for name in ("eef_pos", "eef_quat", "joint_pos", "joint_vel", "gripper_qpos")
]
_UNITS = {"pos": (3, "m"), "quat": (4, "xyzw"), "qpos": (1, "rad")}  # by a sensor's last word
_DIVERGENCES = ("mjWARN_BADQPOS", "mjWARN_BADQVEL", "mjWARN_BADQACC", "mjWARN_BADCTRL")


class Adapter(ABC):
    """A subclass builds its scenes. Observations carry no images: `Adapters` asks for those."""

    name: ClassVar[str]
    tested_versions: ClassVar[Mapping[str, str]]
    camera_names: ClassVar[tuple[str, ...]]
    snapshots_are_data = True

    def __init__(self, cameras: object, action: BoxSpace) -> None:
        self.cameras, self.action = read_cameras(cameras, self.camera_names, SENSES), action
        self.is_mobile = action.shape != (7,)
        self.objects: Mapping[str, str] = {}  # each privileged key's sensor
        self.observes_objects = False
        self.env: Any = None
        self.sensed: Mapping[str, Any] = {}
        self._images: dict[str, np.ndarray] | None = None
        self._painter: instants.Painter | None = None

    @classmethod
    def make_simulator(cls, batch_size: int = 1, **keywords: Any) -> Adapters:
        check_keywords(cls, keywords)
        return Adapters([cls(**keywords) for _ in range(batch_size)])

    @abstractmethod
    def begin(self, task: TaskInstance) -> Mapping[str, Any]:
        """Put `self.env` at the start of `task`, and return its observation."""

    @abstractmethod
    def command(self, action: np.ndarray) -> np.ndarray:
        """Return our action as the env takes it."""

    def instruction_of(self, task: TaskSpec) -> str:
        """Called after `begin`."""
        return task.instruction

    def listed_tasks(self) -> tuple[TaskSpec, ...]:
        return list_tasks(type(self))

    def check_task(self, spec: TaskSpec) -> None:
        matching.check_task(spec, self.listed_tasks())

    def observation_spec(self) -> ObservationSpec:
        keys = {**_ARM_KEYS, **(_BASE_KEYS if self.is_mobile else {})}
        keys.update(self._object_keys() if self.observes_objects else {})
        return ObservationSpec(
            state={
                **{key: (size,) for key, (size, _) in keys.items()},
                **self.cameras.state_shapes(),
            },
            units={key: unit for key, (_, unit) in keys.items()},
            cameras=self.cameras.image_shapes(),
        )

    def _object_keys(self) -> dict[str, tuple[int, str]]:
        return {key: _UNITS[key.rpartition("_")[2]] for key in self.objects}

    def spec(self) -> EnvSpec:
        return EnvSpec(
            name=self.name,
            version=spec_version(self.tested_versions),
            observation=self.observation_spec(),
            action=self.action,
            control_hz=CONTROL_HZ,
            capabilities=EnvCapabilities(
                snapshot=True, render=True, privileged_state=bool(self.objects)
            ),
        )

    def details(self) -> EnvDetails:
        shapes = {key: (size,) for key, (size, _) in self._object_keys().items()}
        return EnvDetails(
            privileged=shapes,
            camera_names=self.camera_names,
            clips_each_axis=True,
            image_dtypes=self.cameras.image_dtypes(),
        )

    def reset(self, task: TaskInstance) -> Observation:
        self.sensed, self._images = self.begin(task), None
        self._instruction, self._steps = self.instruction_of(task.spec), 0
        extra: dict[str, Any] = {"starts_solved": bool(self.env._check_success())}
        if self.cameras.that_give("segmentation"):  # each scene has its own
            model = self.env.sim.model._model
            extra["segment_names"] = json.dumps([model.body(i).name for i in range(model.nbody)])
        return self._observe(**extra)

    def sense_only_what_is_used(self) -> None:
        """Call it on a new env, or after a reset. Each sensor is polled at every physics step."""
        wanted = {*_ARM_SENSORS, *self.objects.values()}
        for name in self.env.enabled_observables - wanted:
            self.env.modify_observable(name, "enabled", False)
        # robosuite samples shortly before a step ends. A filter is called at just that instant.
        self.env.modify_observable(_ARM_SENSORS[0], "filter", self._capture)
        self._capture(None)

    def _capture(self, value: Any) -> Any:
        self._instant = instants.capture(self.env.sim)
        return value

    def step(self, action: Action) -> StepResult:
        instant, self._steps = self._instant, self._steps + 1
        sensed, reward, success, error = self._advance(self.command(action.data))
        if error:
            self._instant = instant
        else:
            self.sensed, self._images = sensed, None
        return StepResult(
            observation=self._observe(),
            reward=reward,
            terminated=False,
            truncated=bool(error),
            success=success,
            info={"sim_error": error},
        )

    def _advance(self, command: np.ndarray) -> tuple[Any, float, bool, str]:
        import mujoco

        try:
            sensed, reward, done, _ = self.env.step(command)
        except (mujoco.FatalError, np.linalg.LinAlgError) as error:
            return None, 0.0, False, f"{type(error).__name__}: {error}"
        counts = self.env.sim.data._data.warning.number
        if counts.any():  # after a divergence, MuJoCo has silently reset the scene
            for name in _DIVERGENCES:
                if counts[int(getattr(mujoco.mjtWarning, name))]:
                    return None, 0.0, False, f"MuJoCo reported {name}"
        return sensed, *self.judge(reward, done), ""

    def judge(self, reward: float, done: bool) -> tuple[float, bool]:
        """Return a step's reward and success. In robosuite, `done` only marks the horizon."""
        return float(reward), bool(self.env._check_success())

    def _observe(self, **extra: Any) -> Observation:
        return Observation(
            state=self.state(),
            instruction=self._instruction,
            time=self._steps / CONTROL_HZ,
            extra=extra,
        )

    def state(self) -> dict[str, np.ndarray]:
        sensed, (position, wxyz) = self.sensed, self._base_pose()
        base, fingers = BaseFrame(position, wxyz), sensed["robot0_gripper_qpos"]
        state = {
            "joint_pos": sensed["robot0_joint_pos"],
            "joint_vel": sensed["robot0_joint_vel"],
            "eef_pos": base.point(sensed["robot0_eef_pos"]),
            "eef_quat": base.quat(sensed["robot0_eef_quat"]),
            "gripper": np.array([min(max((fingers[0] - fingers[1]) / _OPEN_WIDTH, 0.0), 1.0)]),
            "finger_pos": fingers,
        }
        if self.is_mobile:
            state.update(base_pos=position, base_quat=np.roll(wxyz, -1))
        state.update(self._objects_from(base) if self.observes_objects else {})
        for name in self.cameras.that_give("calibration"):
            model = self.env.sim.model
            index = model.camera_name2id(name)
            axes = opencv_axes(self._instant["cam_xmat"][index].reshape(3, 3))
            state[f"{name}_intrinsics"] = pinhole(model.cam_fovy[index], *self.cameras[name].size)
            state[f"{name}_extrinsics"] = base.camera(self._instant["cam_xpos"][index], axes)
        return state

    def _base_pose(self) -> tuple[np.ndarray, np.ndarray]:
        import mujoco

        model, robot = self.env.sim.model, self.env.robots[0].robot_model
        if not self.is_mobile:
            body = model.body_name2id(robot.root_body)
            return self._instant["xpos"][body], self._instant["xquat"][body]
        site, wxyz = model.site_name2id(robot.base.correct_naming("center")), np.empty(4)
        mujoco.mju_mat2Quat(wxyz, self._instant["site_xmat"][site])
        return self._instant["site_xpos"][site], wxyz

    def privileged_state(self) -> dict[str, np.ndarray]:
        return self._objects_from(BaseFrame(*self._base_pose()))

    def _objects_from(self, base: BaseFrame) -> dict[str, np.ndarray]:
        """An object that isn't in this scene is all zeros."""
        converters: dict[str, Any] = {"pos": base.point, "quat": base.quat, "qpos": np.ravel}
        state = {}
        for key, sensor in self.objects.items():
            kind, value = key.rpartition("_")[2], self.sensed.get(sensor)
            state[key] = np.zeros(_UNITS[kind][0]) if value is None else converters[kind](value)
        return state

    def images(self) -> dict[str, np.ndarray]:
        """Draw the present observation's images, once."""
        if self._images is None:
            self._images = self.draw_images()
        return self._images

    def draw_images(self) -> dict[str, np.ndarray]:
        drawn = (self._paint(name, camera) for name, camera in self.cameras.items())
        return {key: image for images in drawn for key, image in images.items()}

    def render(self, camera: str, *, width: int, height: int) -> np.ndarray:
        return self._paint(camera, Camera(size=(height, width)))[camera]

    def _paint(self, name: str, camera: Camera) -> dict[str, np.ndarray]:
        model = self.env.sim.model._model
        if not self._painter or self._painter.model is not model:
            self._close_painter()
            self._painter = instants.Painter(model)
        return self._painter.draw(self._instant, name, camera)

    def snapshot(self) -> bytes:
        return codec.pack([self.save_env(), self.sensed, self._instant, self._steps])

    def restore(self, blob: bytes) -> None:
        saved, self.sensed, self._instant, self._steps = codec.unpack(blob)
        self.load_env(saved)
        self._images = None

    def save_env(self) -> dict[str, Any]:
        return saving.save(self.env)

    def load_env(self, saved: dict[str, Any]) -> None:
        saving.load(self.env, saved)

    def _close_painter(self) -> None:
        painter, self._painter = self._painter, None
        if painter:
            painter.close()

    def close(self) -> None:
        self._close_painter()
        env, self.env = self.env, None
        if env:
            env.close()


class Adapters(LiftedEnvironments):
    """A batch that draws only the frames that are asked for."""

    def frames(self, slots: Sequence[int]) -> dict[str, np.ndarray]:
        blank = self._blank.images  # for a slot that was never reset
        return stack_rows([self.envs[i].images() if self.envs[i].env else blank for i in slots])
