"""The five LIBERO suites, behind the protocol."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from hylo_core import (
    ConfigError,
    EnvDetails,
    InitStateRef,
    ObservationSpec,
    Predicate,
    TaskInstance,
    TaskSpec,
)
from hylo_core.protocol.errors import unknown
from hylo_envs.upstream.libero import files, presets
from hylo_envs.upstream.libero.scene import Scene
from hylo_envs.upstream.robosuite.actions import action_space
from hylo_envs.upstream.robosuite.adapter import Adapter

SETTLING_STEPS = 10  # objects start in mid-air
_IDLE_AND_OPEN = [0.0] * 6 + [-1.0]


class Libero(Adapter):
    horizon: ClassVar[int]
    tested_versions = {"robosuite": "1.4.0", "mujoco": "2.3.7"}
    camera_names = ("agentview", "robot0_eye_in_hand", "frontview")
    client_keywords = ("preset", "settling_steps")

    def __init__(
        self,
        cameras: object = None,
        preset: str | None = None,
        settling_steps: int = SETTLING_STEPS,
    ) -> None:
        if preset not in (None, *presets.PRESETS):
            raise ConfigError(unknown("preset", preset, presets.PRESETS))
        if preset and cameras:
            raise ConfigError(f"The preset {preset} chooses the cameras. Leave cameras out.")
        if type(settling_steps) is not int or not 0 <= settling_steps <= 100:
            raise ConfigError(f"settling_steps must be from 0 to 100, not {settling_steps!r}.")
        self._preset = presets.PRESETS[preset] if preset else None
        self._opens_at_one = bool(self._preset and self._preset.opens_at_one)
        gripper = ("continuous_open01", 0.0) if self._opens_at_one else ()
        super().__init__(cameras, action_space(False, *gripper))
        self._settling_steps, self._preset_name = settling_steps, preset
        names = sorted({name for each in files.problems(self.suite()) for name in each.objects})
        self.objects = {f"{n}_{part}": f"{n}_{part}" for n in names for part in ("pos", "quat")}
        self._scene: Scene | None = None

    @classmethod
    def suite(cls) -> str:
        return cls.name.replace(".", "_")

    @classmethod
    def tasks(cls) -> tuple[TaskSpec, ...]:
        return tuple(
            TaskSpec(
                id=f"{cls.suite()}/{problem.name}",
                version="1",
                instruction=problem.instruction,
                init=InitStateRef(
                    uri=f"libero://{cls.suite()}/{problem.name}.pruned_init",
                    count=files.INIT_STATES,
                ),
                success=Predicate(kind="expr", expr=problem.goal),
                max_steps=cls.horizon,
                params={"bddl": problem.name},
            )
            for problem in files.problems(cls.suite())
        )

    def listed_tasks(self) -> tuple[TaskSpec, ...]:
        horizon = (self._preset.horizons if self._preset else {}).get(self.suite(), self.horizon)
        return tuple(task.model_copy(update={"max_steps": horizon}) for task in self.tasks())

    def details(self) -> EnvDetails:
        return super().details().model_copy(update={"replan": self._preset and self._preset.replan})

    def fingerprint(self) -> str:
        return self._preset_name or ""

    def observation_spec(self) -> ObservationSpec:
        if not self._preset:
            return super().observation_spec()
        shape = (self._preset.side, self._preset.side, 3)
        return ObservationSpec(
            state={"state": (presets.STATE_SIZE,)},
            cameras=dict.fromkeys(self._preset.cameras, shape),
        )

    def begin(self, task: TaskInstance) -> Mapping[str, Any]:
        scene, number = self._open(task.spec.params["bddl"]), task.episode_index % files.INIT_STATES
        self._place_fixtures(scene, task.seed, number)
        if task.spec.init.kind == "state_ref":
            sensed = scene.wrapper.set_init_state(scene.init_states[number])
        else:
            sensed = self.env._get_observations()
        for _ in range(self._settling_steps):
            sensed = self.env.step(_IDLE_AND_OPEN)[0]
        return sensed

    def _open(self, name: str) -> Scene:
        if not (self._scene and self.env and self._scene.name == name):
            self.close()
            self._scene = Scene(self.suite(), name)
            self.env = self._scene.env
            self._after_resets: list[tuple[Any, int]] = []
            self.sense_only_what_is_used()
        return self._scene

    def _place_fixtures(self, scene: Scene, seed: int, number: int) -> None:
        """Cabinets and stoves are no part of an init state: each reset draws their places."""
        preset, history = self._preset, self._after_resets
        if not preset:
            np.random.seed(seed if seed < 2**32 else divmod(seed, 2**32))
            scene.resets = 0
            scene.reset()
        elif not preset.seeds_once:
            np.random.seed(preset.seed + number)
            scene.resets = 1  # LeRobot resets once as it opens an env
            scene.reset()
        else:
            if not history:
                history.append((np.random.RandomState(preset.seed).get_state(), 0))
            for past in range(min(number, len(history) - 1), number + 1):
                generator, scene.resets = history[past]
                np.random.set_state(generator)
                scene.reset()
                history[past + 1 : past + 2] = [(np.random.get_state(), scene.resets)]

    def command(self, action: np.ndarray) -> np.ndarray:
        if self._opens_at_one:
            return np.append(action[:6], np.sign(0.5 - action[6]))
        return action

    def judge(self, reward: float, done: bool) -> tuple[float, bool]:
        """In LIBERO, `done` is success."""
        return float(reward), bool(done)

    def state(self) -> dict[str, np.ndarray]:
        return {"state": presets.state_vector(self.sensed)} if self._preset else super().state()

    def draw_images(self) -> dict[str, np.ndarray]:
        if not (preset := self._preset):
            return super().draw_images()
        side = preset.drawn_side
        return {
            key: preset.image(self.render(camera, width=side, height=side))
            for key, camera in preset.cameras.items()
        }


class Spatial(Libero):
    name, horizon = "libero.spatial", 220


class Object(Libero):
    name, horizon = "libero.object", 280


class Goal(Libero):
    name, horizon = "libero.goal", 300


class Ten(Libero):
    name, horizon = "libero.10", 520


class Ninety(Libero):
    name, horizon = "libero.90", 400
