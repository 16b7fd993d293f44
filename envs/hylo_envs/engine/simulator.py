"""Runs a Task as a Simulator: seeding, partial resets, held slots, divergence and snapshots."""

import functools
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hylo_core import (
    BatchedObservation,
    BatchedStepResult,
    ConfigError,
    EnvDetails,
    EnvironmentFault,
    EnvSpec,
    FlatState,
    Layout,
    Simulator,
    SnapshotError,
    TaskArray,
    TaskSpec,
)
from hylo_core.batch.factories import check_keywords
from hylo_core.batch.seeds import derive, stream
from hylo_core.batch.signatures import signature_of
from hylo_core.batch.task_array import TaskInSplit
from hylo_core.formats import codec, snapshots
from hylo_core.protocol.batches import REWARD_AMOUNTS, REWARD_PREFIX, any_true, objects
from hylo_core.protocol.errors import unknown
from hylo_envs.engine.cameras import Camera, read_cameras
from hylo_envs.engine.declarations import check_attributes, check_declarations, check_frames
from hylo_envs.engine.predicates import Predicates
from hylo_envs.engine.randomness import Random
from hylo_envs.engine.rewards import RewardSum
from hylo_envs.engine.specs import details_of, spec_of
from hylo_envs.engine.task import Arrays, Outcome, Task
from hylo_envs.engine.task_settings import TaskSettings
from hylo_envs.engine.world import MEMORY, World

_START_ATTEMPTS = 100
_KEYWORDS = ("cameras", "threads", "backend", "renderer", "reward_info")


class Engine(Simulator):
    """`batch_size` slots of one task class. Nothing is built until the first reset."""

    def __init__(self, task: type[Task], batch_size: int, **keywords: Any) -> None:
        """`cameras`, `threads`, `backend`, `renderer` and `reward_info` are the engine's keywords.

        The rest are the task's. It also gets any of those that its `__init__` names.
        """
        named = signature_of(task).parameters
        own = {k: v for k, v in keywords.items() if k in named or k not in _KEYWORDS}
        check_keywords(task, own, _KEYWORDS)
        self._backend = keywords.get("backend", "cpu")
        if self._backend not in task.backends:
            raise ConfigError(unknown("backend", self._backend, task.backends))
        self.task = task(**own)
        check_attributes(self.task)
        self._batch_size, self._threads = batch_size, keywords.get("threads")
        if "renderer" in keywords and "renderer" not in named:
            if keywords["renderer"] not in task.renderers:
                raise ConfigError(unknown("renderer", keywords["renderer"], task.renderers))
            self.task.renderer = keywords["renderer"]
        self._cameras = read_cameras(
            keywords.get("cameras"), self.task.cameras, task.senses, task.can_place_cameras
        )
        self._calibrated = self._cameras.that_give("calibration")
        shapes = {name: (key.size,) for name, key in self.task.state.items()}
        self._layout = Layout(shapes | self._cameras.state_shapes())
        self._settings: weakref.WeakKeyDictionary[TaskInSplit, TaskSettings]
        self._settings = weakref.WeakKeyDictionary()
        self._rewards = RewardSum(self.task.reward_terms, batch_size)
        self._reward_info = keywords.get("reward_info", False)
        self._predicates = Predicates(batch_size)
        self._instructions = objects(None, batch_size)
        self._checked = self._has_stepped = False
        # Constants with a row for each slot: NumPy is quickest on operands of one shape.
        self._no_text = objects("", batch_size)
        self._no_action = np.zeros((batch_size, *self.task.action.shape))
        self._one_step = np.ones(batch_size)
        self._period = np.full(batch_size, 1 / self.task.control_hz)

    def spec(self) -> EnvSpec:
        return spec_of(self.task, self._batch_size, self._cameras)

    def details(self) -> EnvDetails:
        return details_of(self.task, self._cameras)

    def check_task(self, spec: TaskSpec) -> None:
        TaskSettings.read(self.task, spec)

    @functools.cached_property
    def world(self) -> World:
        world = self.task.open(self._batch_size, self._threads, self._backend)
        self.task.setup()
        return world

    @functools.cached_property
    def _arrays(self) -> Arrays:
        """Everything that makes up a slot's state."""
        return self._with_our_own(self.world.arrays())

    @functools.cached_property
    def _named_arrays(self) -> Arrays:
        arrays = self._with_our_own(self.world.named_arrays())
        numbers = {name: array for name, array in arrays.items() if array.dtype.kind in "biuf"}
        return numbers | {REWARD_AMOUNTS: self._rewards.amounts}

    def _with_our_own(self, of_world: Arrays) -> Arrays:
        return {
            **{f"world.{name}": array for name, array in of_world.items()},
            **{f"task.{name}": array for name, array in self.task.slot_arrays.items()},
            "reward.baselines": self._rewards.baselines,
        }

    def reset(self, tasks: TaskArray, slots: np.ndarray) -> BatchedObservation:
        waiting, waiting_slots = tasks, slots
        for attempt in range(_START_ATTEMPTS):
            state, outcome = self._draw_starts(waiting, waiting_slots, attempt)
            over = functools.reduce(np.logical_or, outcome.failures.values(), outcome.success)
            over = over[waiting_slots]
            if not any_true(over):
                break
            waiting, waiting_slots = waiting[over], waiting_slots[over]
        else:
            raise EnvironmentFault(
                f"The task {waiting[0].spec.id!r} was solved or failed before its first step, in "
                f"{_START_ATTEMPTS} starts out of {_START_ATTEMPTS}. Check its params."
            )
        self._rewards.begin(slots, self.task.reward(state, outcome, self._no_action))
        return BatchedObservation(
            FlatState(self._flatten(state)[slots], self._layout),
            self._images(slots),
            self._instructions[slots],
            np.zeros(len(slots)),
            {k: v[slots] for k, v in outcome.info.items() if k not in self.task.secret_info},
        )

    def _draw_starts(
        self, tasks: TaskArray, slots: np.ndarray, attempt: int
    ) -> tuple[Arrays, Outcome]:
        world, task = self.world, self.task
        world.clear(slots)
        for array in task.slot_arrays.values():
            array[slots] = 0
        for scenario, rows in tasks.groups():
            if scenario not in self._settings:
                self._settings[scenario] = TaskSettings.read(task, scenario.spec)
            settings, group = self._settings[scenario], slots[rows]
            keys = derive(tasks.seeds[rows], stream(f"{scenario.split}/{attempt}"))
            task.episode_keys[group], task.split = keys, scenario.split
            self._rewards.weights[group] = settings.reward_weights
            self._instructions[group] = scenario.spec.instruction
            self._predicates.assign(group, settings.predicate)
            for run, params in settings.params.draw(keys):
                task.start(group[run], params, Random(keys[run]))
        self._derive(slots)
        world.refresh(slots)
        if not self._checked:
            world.check_model(for_good=False)
            check_declarations(task, self._no_action)
            self._checked = True
        state = task.observe()
        outcome = task.evaluate(state)
        if self._predicates.masks:
            self._predicates.judge(task, state, outcome, slots)
        return state, outcome

    def _derive(self, slots: np.ndarray) -> None:
        self.task.derive(slots)
        self.world.settle()
        if (texts := self.task.instructions(slots)) is not None:
            self._instructions[slots] = texts

    def step(
        self, actions: np.ndarray, moving: np.ndarray | None, images: bool
    ) -> BatchedStepResult:
        if moving is None:
            return self._report(actions, None, self._advance(actions, None), images)
        # A task acts on every row, so the rows that hold still are put back afterwards.
        held = (~moving).nonzero()[0]
        saved = [(array, array[held]) for array in self._arrays.values()]
        baselines = self._rewards.baselines[held]
        errors = self._advance(actions, moving)
        for array, rows in saved:
            array[held] = rows
        result = self._report(actions, moving, errors, images)
        self._rewards.baselines[held] = baselines
        return result

    def _advance(self, actions: np.ndarray, moving: np.ndarray | None) -> dict[int, str]:
        self.task.act(actions)
        errors = self.task.advance(self.world, moving)
        self.task.steps[...] = self.task.steps + self._one_step  # quicker than += for one slot
        self.task.after_physics()
        if not self._has_stepped:
            self.world.check_model(for_good=True)
            self._has_stepped = True
        return errors

    def _report(
        self, actions: np.ndarray, moving: np.ndarray | None, errors: dict[int, str], images: bool
    ) -> BatchedStepResult:
        task = self.task
        state = task.observe()
        outcome = task.evaluate(state)
        if self._predicates.masks:
            self._predicates.judge(task, state, outcome, moving)
        info = {"sim_error": self._no_text.copy(), "fail_reason": self._no_text.copy()}
        for key, values in outcome.info.items():
            info[key] = values.copy()
        observation = BatchedObservation(
            FlatState(self._flatten(state), self._layout),
            self._images(np.arange(self._batch_size)) if self._cameras and images else {},
            self._instructions.copy(),
            task.steps * self._period,
            {},
        )
        failed, diverged = task.no_slot.copy(), task.no_slot.copy()
        for reason, mask in outcome.failures.items():
            if any_true(mask):
                info["fail_reason"][mask] = reason
                failed |= mask
                outcome.success = outcome.success & ~mask
        for slot, error in errors.items():
            info["sim_error"][slot], diverged[slot] = error, True
        reward = self._rewards.pay(task.reward(state, outcome, actions))
        if self._reward_info:
            is_paid = ~diverged if moving is None else moving & ~diverged
            for name, paid in zip(task.reward_terms, self._rewards.paid.T, strict=True):
                info[REWARD_PREFIX + name] = np.where(is_paid, paid, 0.0)
        judged = None if task.has_success else self._predicates.judged.copy()
        success = outcome.success.copy() if judged is None else outcome.success & judged
        return BatchedStepResult(observation, reward, failed, diverged, success, info, None, judged)

    def _flatten(self, state: Arrays) -> np.ndarray:
        flat = np.concatenate(list(state.values()), axis=1, dtype=np.float64)
        self.task.distort(flat)
        if self._calibrated:
            lenses = [self.task.calibrate(name, self._cameras[name]) for name in self._calibrated]
            return np.hstack([flat, *lenses])
        return flat

    def _images(self, slots: np.ndarray) -> Arrays:
        images: Arrays = {}
        for name, camera in self._cameras.items():
            images |= self.task.film(name, camera, slots)
            check_frames(self.task, images[name], (len(slots), *camera.size, 3))
        return images

    def render(self, camera: str, width: int, height: int, slots: np.ndarray) -> np.ndarray:
        asked = self._cameras.get(camera, Camera(size=(height, width))).resized(height, width)
        frames = self.task.film(camera, asked, slots)[camera]
        check_frames(self.task, frames, (len(slots), height, width, 3))
        return frames

    def privileged_state(self) -> Arrays:
        return {name: np.array(values) for name, values in self.task.privileged_state().items()}

    def fingerprint(self) -> str:
        return self.world.fingerprint()

    def save(self, slots: np.ndarray) -> list[bytes]:
        return [codec.pack(snapshots.read_row(self._arrays, slot)) for slot in slots]

    def state_arrays(self) -> Arrays:
        return self._named_arrays

    def load(self, states: Sequence[bytes], slots: np.ndarray) -> None:
        is_exact = np.ones(len(slots), bool)
        for index, (slot, state) in enumerate(zip(slots, states, strict=True)):
            try:
                row = dict(codec.unpack(state))
            except (TypeError, ValueError) as error:
                raise SnapshotError(f"This snapshot is damaged: {error}") from error
            if REWARD_AMOUNTS in row:
                self._load_named(slot, row)
                is_exact[index] = False
            else:
                arrays = {
                    k: v
                    for k, v in self._arrays.items()
                    if k in row or not k.partition(".")[2].startswith(MEMORY)
                }
                snapshots.check_row(arrays, row)
                snapshots.write_row(arrays, slot, row)
        self._derive(slots)
        self.world.resume(slots[is_exact])
        self.world.refresh(slots[~is_exact])

    def _load_named(self, slot: int, row: Mapping[str, Any]) -> None:
        """An array that `row` lacks is newer than it, and keeps what the reset gave it."""
        for name, values in row.items():
            array = self._named_arrays.get(name)
            if array is None or getattr(values, "shape", None) != array.shape[1:]:
                raise SnapshotError(f"This state has a {name!r:.80} that doesn't fit this env.")
            array[slot] = values

    def close(self) -> None:
        if "world" in vars(self):
            self.task.close()
            self.world.close()
