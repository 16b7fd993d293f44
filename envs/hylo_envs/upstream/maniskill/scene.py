"""One ManiSkill env: a single slot on the CPU, or a whole batch on a GPU."""

from __future__ import annotations

import copy
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np

from hylo_core import ConfigError, MissingDependencyError
from hylo_envs.engine.cameras import Camera, opencv_axes
from hylo_envs.upstream.frames import BaseFrame
from hylo_envs.upstream.maniskill.keys import arrays_in


class Scene:
    def __init__(
        self, env_id: str, size: int, cameras: Mapping[str, Camera], **keywords: Any
    ) -> None:
        import mani_skill.envs  # noqa: F401 - registers the tasks
        import torch
        from mani_skill.utils.registration import REGISTERED_ENVS

        logging.getLogger("mani_skill ").setLevel(logging.ERROR)  # advice for task authors
        if keywords["sim_backend"] == "physx_cpu":
            torch.set_num_threads(1)  # its tensors hold a few numbers each
        elif not torch.cuda.is_available():
            raise ConfigError('sim_backend="physx_cuda" needs CUDA, and torch finds none here.')
        try:
            self.env = REGISTERED_ENVS[env_id].make(
                num_envs=size,
                obs_mode="state_dict",  # cameras are drawn on demand
                render_backend="gpu" if torch.cuda.is_available() else "cpu",
                sensor_configs={
                    name: {"height": camera.size[0], "width": camera.size[1]}
                    for name, camera in cameras.items()
                },
                **keywords,
            )
        except RuntimeError as error:
            if not any(
                word in str(error).lower() for word in ("vk::", "vulkan", "rendering device")
            ):
                raise
            raise MissingDependencyError(
                f"ManiSkill needs Vulkan, even without cameras ({error}). docs/maniskill.md says "
                "how to get a driver for a machine without a GPU."
            ) from error
        self._quickly, self._has_stepped = torch.inference_mode, False
        self._viewer: tuple[Any, Any] = (None, None)

    def reset(self, seeds: np.ndarray, rows: np.ndarray) -> None:
        """On a GPU, ManiSkill draws most things from the first of `seeds`."""
        folded = (seeds % 2**32 ^ seeds >> 32).astype(np.int64)
        if self._has_stepped and not self.env.gpu_sim_enabled:
            self._forget_contacts()
        with self._quickly():
            if len(rows) == self.env.num_envs:
                observation, self.info = self.env.reset(seed=folded[np.argsort(rows)].tolist())
            else:
                observation, self.info = reset_rows(self.env, folded, rows)
        pose = self.env.agent.robot.pose.raw_pose[0].cpu().numpy().astype(float)
        self.base, self.arrays = BaseFrame(pose[:3], pose[3:]), arrays_in(observation)

    def _forget_contacts(self) -> None:
        """Move everything to a new PhysX world. Contacts outlive a reset, and change the result.

        It takes half a millisecond, where ManiSkill's `reconfigure` takes 200.
        """
        import sapien

        scene, old = self.env.scene, self.env.scene.sub_scenes[0]
        self.env._set_scene_config()
        scene.px = sapien.physx.PhysxCpuSystem()
        scene.px.timestep = old.physx_system.timestep
        entities, new = list(old.entities), sapien.Scene([scene.px, old.render_system])
        for entity in entities:
            old.remove_entity(entity)
        for entity in entities:
            new.add_entity(entity)
        scene.sub_scenes[0], self._has_stepped = new, False

    def step(self, actions: np.ndarray) -> np.ndarray:
        """Return the rewards."""
        self._has_stepped = True
        with self._quickly():
            observation, reward, _, _, self.info = self.env.step(actions.astype(np.float32))
        self.arrays = arrays_in(observation)
        return reward.cpu().numpy()

    def flag(self, name: str) -> np.ndarray | bool:
        return self.info[name].cpu().numpy() if name in self.info else False

    def images(self, name: str, camera: Camera) -> dict[str, np.ndarray]:
        """Return the `(k, height, width, …)` images of an observation's camera."""
        measures = camera.depth or camera.segmentation
        drawn = self._draw(self.env.scene.sensors[name], shows_markers=False, measures=measures)
        if not measures:
            return {name: drawn["rgb"]}
        # Its depth is in whole millimetres, rounded down, and its background has the id 0.
        millimetres, ids = drawn["depth"][..., 0], drawn["segmentation"][..., 0]
        depth = np.where(millimetres > 0, (millimetres + 0.5) / 1000, 0)
        return camera.under_keys(name, drawn["rgb"], depth, np.where(ids > 0, ids, -1))

    def calibration(self, name: str) -> list[np.ndarray]:
        """Return the flat intrinsics and extrinsics of each slot."""
        given = self.env.scene.sensors[name].get_params()
        lens, poses = (
            given[key].cpu().numpy().astype(float) for key in ("intrinsic_cv", "cam2world_gl")
        )
        lens[:, :2, 2] -= 0.5  # it counts from a pixel's corner
        frames = [self.base.camera(pose[:3, 3], opencv_axes(pose[:3, :3])) for pose in poses]
        return [lens.reshape(-1, 9), np.reshape(frames, (-1, 16))]

    def segment_names(self) -> list[str]:
        named = self.env.segmentation_id_map
        return [named[id_].name if id_ in named else "" for id_ in range(max(named) + 1)]

    def render(self, camera: str, width: int, height: int) -> np.ndarray:
        """A camera's size is fixed, so this adds a twin, and keeps only the last."""
        from mani_skill.sensors.camera import Camera as Sensor

        scene, is_for_people = self.env.scene, camera in self.env.scene.human_render_cameras
        if self._viewer[0] != (wanted := (scene, camera, width, height)):
            if self._viewer[1]:
                for component in self._viewer[1].camera._render_cameras:
                    component.entity.remove_component(component)
            config = copy.copy({**scene.sensors, **scene.human_render_cameras}[camera].config)
            config.width, config.height = width, height
            self._viewer = wanted, Sensor(config, scene, self.env.agent.robot)
        return self._draw(self._viewer[1], shows_markers=is_for_people)["rgb"]

    def _draw(
        self, camera: Any, shows_markers: bool, measures: bool = False
    ) -> dict[str, np.ndarray]:
        for marker in self.env._hidden_objects:  # such as a goal, which a policy mustn't see
            marker.show_visual() if shows_markers else marker.hide_visual()
        self.env.scene.update_render(update_sensors=True, update_human_render_cameras=False)
        camera.capture()
        drawn = camera.get_obs(depth=measures, position=False, segmentation=measures)
        return {name: values.cpu().numpy() for name, values in drawn.items()}


def reset_rows(env: Any, seeds: np.ndarray, rows: np.ndarray) -> Any:
    """Given any seed, ManiSkill would replace the generators of the rows that go on, too."""
    import torch

    generators = env._batched_episode_rng
    env._episode_seed[rows] = seeds
    generators[rows] = type(generators).from_seeds(seeds, env._batched_rng_backend).rngs
    with torch.random.fork_rng():
        torch.manual_seed(int(seeds[0]))
        return env.reset(options={"env_idx": torch.as_tensor(rows, device=env.device)})
