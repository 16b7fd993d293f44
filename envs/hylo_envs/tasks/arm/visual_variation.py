"""Visual randomisation. It changes only what cameras see, as a function of the episode."""

from typing import Annotated

import numpy as np

from hylo_core.batch.seeds import derive, stream
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.ranges import Range, WholeRange, within
from hylo_envs.engine.task import Task, TaskParams
from hylo_envs.engine.world import MEMORY
from hylo_envs.robots.decor import MAX_DISTRACTORS, PATTERNS
from hylo_envs.sensing.studio import Studio
from hylo_envs.sensing.views import View, turned

_OF_A_PROP = 0.2  # of the room's change in colour, so that a red cube is still red


class VisualParams(TaskParams):
    colours: Annotated[Range, within(0, 1)] = (0, 0)  # how far they move towards random ones
    textures: Annotated[Range, within(0, 1)] = (0, 0)  # the chance that a surface has a pattern
    lights: Annotated[Range, within(0, 1)] = (0, 0)  # how far their colour and direction change
    camera_shift: Annotated[Range, within(0, 0.2)] = (0, 0)  # m at most, along each axis
    camera_turn: Annotated[Range, within(0, 0.3)] = (0, 0)  # rad at most, about each axis
    camera_zoom: Annotated[Range, within(0, 0.5)] = (0, 0)  # the most that a focal length changes
    distractors: Annotated[WholeRange, within(0, MAX_DISTRACTORS)] = (0, 0)


NAMES = tuple(name for name in VisualParams.model_fields if name not in TaskParams.model_fields)


class VisualVariation:
    def __init__(self, task: Task, middle: np.ndarray, scale: float) -> None:
        self._keys, self._middle, self._scale = task.episode_keys, middle, scale
        self._amounts = task.array(f"{MEMORY}looks", len(NAMES))

    def draw(self, slots: np.ndarray, params: VisualParams) -> None:
        low, high = np.array([getattr(params, name) for name in NAMES], float).T
        if high.any():
            high[-1] += 1  # a whole number, with both ends included
            self._amounts[slots] = self._random(slots, "amounts").uniform(low, high, len(NAMES))

    def _random(self, slots: np.ndarray, name: str) -> Random:
        """A stream of its own, so that an episode's physics is the same whatever it looks like."""
        return Random(derive(self._keys[slots], stream(f"looks/{name}")))

    def _table(self, slots: np.ndarray, name: str, *shape: int) -> np.ndarray:
        """Return `(len(slots), *shape)` draws from 0 to 1."""
        return self._random(slots, name).uniform(size=int(np.prod(shape))).reshape(-1, *shape)

    def dress(self, studio: Studio, slots: np.ndarray) -> None:
        colours, textures, lights, *_, distractors = self._amounts[slots].T
        if not (colours.any() or textures.any() or lights.any() or distractors.any()):
            return
        model, rgba = studio.model, np.array(studio.colours("geom"))
        first, is_room = model.geom("distractor/0").id, model.geom_bodyid == 0
        share = (colours[:, None] * np.where(is_room, 1, _OF_A_PROP))[..., None]
        rgba[..., :3] += share * (self._table(slots, "colours", model.ngeom, 3) - rgba[..., :3])
        rgba[:, first : first + MAX_DISTRACTORS] = self._scatter(studio, slots, first, distractors)
        studio.vary("geom_rgba")[...] = rgba
        chance, pattern = self._table(slots, "textures", 2, model.ngeom).swapaxes(0, 1)
        patterns = model.mat("pattern/0").id + (PATTERNS * pattern).astype(int)
        np.copyto(
            studio.vary("geom_matid"), patterns, "unsafe", is_room & (chance < textures[:, None])
        )
        change = lights[:, None, None] * (2 * self._table(slots, "lights", model.nlight, 7) - 1)
        studio.vary("light_dir")[..., :2] += change[..., :2]
        studio.vary("light_diffuse")[...] *= 1 + 0.6 * change[..., 2:3] + 0.3 * change[..., 3:6]
        studio.vary("light_ambient")[...] += 0.2 * change[..., 6:].clip(0)

    def _scatter(
        self, studio: Studio, slots: np.ndarray, first: int, counts: np.ndarray
    ) -> np.ndarray:
        """Put the distractors beside the work, where no hand goes, and return their colours."""
        draws, spares = (
            self._table(slots, "distractors", MAX_DISTRACTORS, 7),
            slice(first, first + MAX_DISTRACTORS),
        )
        half = self._scale * (0.015 + 0.015 * draws[..., 0])
        x = self._middle[0] + self._scale * (draws[..., 1] - 0.5) * 0.55
        y = self._scale * np.copysign(0.31 + 0.2 * np.abs(draws[..., 2] - 0.5), draws[..., 2] - 0.5)
        studio.vary("geom_size")[:, spares] = half[..., None]
        studio.vary("geom_pos")[:, spares] = np.stack([x, y, half], axis=2)
        return np.dstack([draws[..., 3:6], np.arange(1, MAX_DISTRACTORS + 1) <= counts[:, None]])

    def knock(self, view: View, name: str, slots: np.ndarray) -> View:
        amounts = self._amounts[slots, 3:6]
        if not amounts.any():
            return view
        shift, turn, zoom = (
            amounts[..., None] * (2 * self._table(slots, f"camera/{name}", 3, 3) - 1)
        ).swapaxes(0, 1)
        axes, intrinsics = view.axes, np.array(view.intrinsics)
        for axis, angle in enumerate(turn.T):
            one, other, about = (
                (axis + 1) % 3,
                (axis + 2) % 3,
                np.tile(np.eye(3), (len(slots), 1, 1)),
            )
            about[:, one, one] = about[:, other, other] = np.cos(angle)
            about[:, other, one], about[:, one, other] = np.sin(angle), -np.sin(angle)
            axes = turned(axes, about)
        intrinsics[:, (0, 1), (0, 1)] *= 1 + zoom[:, :1]
        return view._replace(
            position=view.position + shift, axes=axes, intrinsics=intrinsics, own=None
        )
