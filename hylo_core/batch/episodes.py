"""The BatchedEnvironment: any Simulator, under the episode rules."""

from __future__ import annotations

import hashlib
import json
import weakref
from collections.abc import Sequence
from typing import Any, Callable, NamedTuple, Protocol

import numpy as np

from hylo_core.batch import snapshot_starts
from hylo_core.batch.checks import (
    ActionCheck,
    action_labels,
    check_camera,
    check_capability,
    check_image_bytes,
    check_slots,
)
from hylo_core.batch.endings import EndingRule
from hylo_core.batch.episode_rules import EpisodeRules, non_finite_key
from hylo_core.batch.simulator import Simulator
from hylo_core.batch.task_array import TaskArray, TaskInSplit
from hylo_core.formats import snapshots
from hylo_core.protocol.batches import (
    NOT_FINITE,
    REWARD_AMOUNTS,
    BatchedObservation,
    BatchedStepResult,
    FlatState,
    Layout,
    all_true,
    any_true,
    objects,
)
from hylo_core.protocol.contracts import EnvDetails, EnvSpec, TaskInstance, TaskSpec, image_specs
from hylo_core.protocol.errors import (
    CapabilityError,
    ConfigError,
    EnvironmentFault,
    EpisodeError,
    SnapshotError,
    TaskError,
)
from hylo_core.protocol.state_keys import without_calibration


class Watcher(Protocol):
    """Sees every reset and every single step, before any wrapper does."""

    def began(self, slots: np.ndarray, observation: BatchedObservation) -> None:
        """`observation` has a row for each of `slots`."""

    def stepped(
        self, actions: np.ndarray, moving: np.ndarray | None, result: BatchedStepResult
    ) -> None:
        """`actions` are clipped. `moving` masks the slots that took them; None stands for all."""


class _Admission(NamedTuple):
    """What a reset needs to know of a task, worked out when the task is first seen."""

    horizon: int
    sent: TaskInSplit | None  # the task that the simulator is given, if it is not the same one
    start: snapshot_starts.SnapshotStart | None


class Episodes:
    """A BatchedEnvironment: a Simulator whose slots run episodes, each with a start and an end.

    It checks actions, counts steps, ends episodes, and holds finished slots still.

    `rebuild` makes another simulator like this one, which `pickle` and `deepcopy` need.
    """

    def __init__(
        self, simulator: Simulator, rebuild: Callable[[], Simulator] | None = None
    ) -> None:
        self.simulator = simulator
        self.ending = EndingRule()
        self.watchers: list[Watcher] = []
        self._rebuild = rebuild
        self._spec, self._details = simulator.spec(), simulator.details()
        self.batch_size = self._spec.capabilities.batch_size
        if self._details.picks_episodes and self.batch_size > 1:
            simulator.close()
            raise ConfigError(
                f"{self._spec.name} has one slot: a second would play the same episodes."
            )
        try:
            images = image_specs(self._spec, self._details).values()
            check_image_bytes(self.batch_size, sum(image.nbytes for image in images))
        except ConfigError:
            simulator.close()
            raise
        self.layout = Layout(self._spec.observation.state)
        labels = action_labels(self._spec.action, self._details)
        self.check_actions = ActionCheck(
            self._spec.action, labels, self.batch_size, self._details.clips_each_axis
        )
        self._rules = EpisodeRules(self.batch_size, self.layout.size)
        self._tasks = TaskArray.blank(self.batch_size)
        self._starts = objects(None, self.batch_size)  # of episodes that began at a snapshot
        self._closed = False
        self.opens_files = True  # False on a server, where a client must not name a file
        self.limit_steps(None)

    def spec(self) -> EnvSpec:
        return self._spec.model_copy(deep=True)

    def details(self) -> EnvDetails:
        return self._details.model_copy(deep=True)

    @property
    def tasks(self) -> TaskArray:
        """The TaskInstance that each slot is running, or ran last."""
        return self._tasks[np.arange(self.batch_size)]

    @property
    def scenarios(self) -> np.ndarray:
        """Each slot's TaskSpec and split, as a read-only view."""
        return _read_only(self._tasks.scenarios)

    @property
    def running(self) -> np.ndarray:
        """Which slots are in an episode that hasn't ended, as a read-only view."""
        return _read_only(self._rules.running)

    @property
    def steps(self) -> np.ndarray:
        """How many steps each slot's episode has had, as a read-only view."""
        return _read_only(self._rules.steps)

    def horizon_of(self, spec: TaskSpec) -> int:
        """Return the number of steps after which an episode of `spec` is truncated."""
        return self._max_steps or spec.max_steps

    def limit_steps(self, max_steps: int | None) -> None:
        """Give every task this horizon from its next reset on. With None, each has its own."""
        self._max_steps = max_steps
        self._admitted: weakref.WeakKeyDictionary[TaskInSplit, _Admission]
        self._admitted = weakref.WeakKeyDictionary()

    def reset_batch(
        self, tasks: Sequence[TaskInstance], env_ids: np.ndarray | None = None
    ) -> BatchedObservation:
        if self._closed:
            raise EpisodeError("This environment is closed. Make a new one.")
        slots, tasks = check_slots(env_ids, self.batch_size), TaskArray.of(tasks)
        if len(tasks) != len(slots):
            raise TaskError(f"Got {len(tasks)} tasks for {len(slots)} slots. Give one for each.")
        horizons = np.empty(len(slots), np.int64)
        sent = TaskArray(tasks.scenarios.copy(), tasks.seeds, tasks.episode_indices)
        starts, has_starts = objects(None, len(slots)), False
        for scenario, rows in tasks.groups():
            horizons[rows], other, start = self._admitted.get(scenario) or self._admit(scenario)
            sent.scenarios[rows] = other or scenario
            if start:
                starts[rows], has_starts = start, True
        try:
            if has_starts:
                observation = self._reset_and_load(sent, slots, starts)
            else:
                observation = self.simulator.reset(sent, slots)
            if not all_true(np.isfinite(observation.state.flat)):
                key = non_finite_key(observation.state, ...)
                raise EnvironmentFault(f"After a reset of {self._spec.name}, {key}{NOT_FINITE}.")
        except BaseException:
            self._rules.lose(slots)
            raise
        self._tasks[slots], self._starts[slots] = tasks, starts
        self._rules.horizon[slots] = horizons
        self._rules.begin(slots, observation)
        for watcher in self.watchers:
            watcher.began(slots, observation)
        return observation

    def check_task(self, spec: TaskSpec) -> None:
        """Raise `TaskError` if it is known ahead of a reset that `spec` can't be honoured."""
        self._admit(TaskInSplit(spec))

    def _admit(self, scenario: TaskInSplit) -> _Admission:
        spec, split, start = scenario.spec, scenario.split, None
        horizon, file = self.horizon_of(spec), snapshot_starts.file_of(spec)
        if file and self.opens_files and self._spec.capabilities.snapshot:
            start = snapshot_starts.read_start(file, spec, self.fingerprint())
            spec, split = start.origin.spec, start.origin.split
        self.simulator.check_task(spec)
        if horizon > spec.max_steps:  # a user's own Environment may enforce max_steps too
            spec = spec.model_copy(update={"max_steps": horizon})
        sent = None if spec is scenario.spec else TaskInSplit(spec, split)
        admission = self._admitted[scenario] = _Admission(horizon, sent, start)
        return admission

    def _reset_and_load(
        self, tasks: TaskArray, slots: np.ndarray, starts: np.ndarray
    ) -> BatchedObservation:
        """Reset, and move the slots that have one of `starts` on to it."""
        tasks, rows = tasks[np.arange(len(slots))], np.flatnonzero(starts)
        tasks.seeds[rows] = [start.origin.seed for start in starts[rows]]
        tasks.episode_indices[rows] = [start.origin.episode_index for start in starts[rows]]
        observation = self.simulator.reset(tasks, slots)
        self.simulator.load([start.state for start in starts[rows]], slots[rows])
        held = self.look()
        loaded, facts = held.observation, {**held.info, "starts_solved": held.success}
        moved = slots[rows]
        for key in observation.extra.keys() & facts.keys():
            observation.extra[key][rows] = facts[key][moved]
        observation.state.flat[rows] = loaded.state.flat[moved]
        observation.time[rows] = loaded.time[moved]
        for camera, images in observation.images.items():
            images[rows] = loaded.images[camera][moved]
        return observation

    def step_batch(
        self, actions: np.ndarray, env_ids: np.ndarray | None = None, *, images: bool = True
    ) -> BatchedStepResult:
        actions, rules = self.check_actions(actions), self._rules
        moving = None if env_ids is None and all_true(rules.running) else self._moving(env_ids)
        try:
            result = self.simulator.step(actions, moving, images)
            rules.advance(result, moving, self.ending, self._name_term)
        except BaseException:
            rules.lose(rules.running.copy() if moving is None else moving)
            raise
        for watcher in self.watchers:
            watcher.stepped(actions, moving, result)
        return result

    def _name_term(self, slot: int) -> str:
        if self._details.saves == "arrays":
            amounts = self.simulator.state_arrays()[REWARD_AMOUNTS][slot]
            for name, amount in zip(self._details.reward_weights, amounts):
                if not np.isfinite(amount):
                    return f"the reward term {name!r}"
        return "the reward"

    def _moving(self, env_ids: np.ndarray | None) -> np.ndarray:
        running = self._rules.running
        if env_ids is None and all_true(self._rules.started):
            return running.copy()
        slots = self._started(env_ids)
        moving = np.zeros_like(running)
        moving[slots] = running[slots]
        return moving

    def observe(self) -> BatchedObservation:
        """Return every slot's present observation, without moving any."""
        self._started(None)
        idle = np.zeros((self.batch_size, *self._spec.action.shape))
        return self.step_batch(idle, np.empty(0, int)).observation

    def look(self, images: bool = True) -> BatchedStepResult:
        """Return what the simulator says when no slot moves. No rule or Watcher sees it."""
        idle = np.zeros((self.batch_size, *self._spec.action.shape))
        return self.simulator.step(idle, np.zeros(self.batch_size, bool), images)

    def jump(self, slot: int, state: bytes, steps: int, images: bool) -> BatchedObservation:
        """Move a slot to a saved `state` of its episode, `steps` in. Return every slot's view."""
        slots = self._started(np.array([slot]))
        try:
            self.simulator.load([state], slots)
            observation = self.look(images).observation
        except BaseException:
            self._rules.lose(slots)
            raise
        self._rules.steps[slot], self._rules.time[slot] = steps, observation.time[slot]
        self._rules.state[slot] = observation.state.flat[slot]
        return observation

    def last_state(self) -> FlatState:
        """Return every slot's state as last reported, without asking the simulator."""
        if not all_true(self._rules.started):
            self._started(None)
        return FlatState(self._rules.state.copy(), self.layout)

    def privileged_state(self) -> dict[str, np.ndarray]:
        check_capability(self._spec, "privileged_state")
        if not all_true(self._rules.started):
            self._started(None)
        return self.simulator.privileged_state()

    def cameras(self) -> tuple[str, ...]:
        """Return those that `render_batch` is known to draw. The first is the default."""
        colours = [k for k, each in image_specs(self._spec, self._details).items() if each.is_rgb]
        names = dict.fromkeys([*self._details.camera_names, *colours])
        return tuple(names) if self._spec.capabilities.render else ()

    def render_batch(
        self, camera: str, *, width: int, height: int, env_ids: np.ndarray | None = None
    ) -> np.ndarray:
        """Return `(len(env_ids), height, width, 3)` upright uint8 images."""
        check_capability(self._spec, "render")
        width, height = check_camera(self._details, camera, width, height)
        slots = self._started(env_ids)
        check_image_bytes(len(slots), 3 * width * height)
        return self.simulator.render(camera, width, height, slots)

    def fingerprint(self) -> str:
        """Return a digest of the model, the state keys and the actions."""
        spec = self._spec
        identity = [spec.name, spec.version, spec.control_hz, without_calibration(spec)]
        outline, separator, detail = self.simulator.fingerprint().partition(snapshots.DETAIL)
        identity += [spec.action.model_dump(mode="json"), outline]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16] + separator + detail

    def snapshot_batch(self, env_ids: np.ndarray | None = None) -> list[bytes]:
        """Return a snapshot of each slot, which any slot of any such env can restore."""
        check_capability(self._spec, "snapshot")
        slots, fingerprint = self._started(env_ids), self.fingerprint()
        return [
            snapshots.Snapshot(
                environment=self._spec.name,
                fingerprint=fingerprint,
                # The origin, so that this snapshot doesn't depend on the file of another.
                task=self._starts[slot].origin if self._starts[slot] else self._tasks[slot],
                progress=snapshots.read_row(self._rules.arrays(), slot),
                simulator=state,
            ).to_bytes()
            for slot, state in zip(slots.tolist(), self.simulator.save(slots))
        ]

    def restore_batch(self, blobs: Sequence[bytes], env_ids: np.ndarray | None = None) -> None:
        """Continue a snapshot in each slot. If one is refused, no slot changes."""
        check_capability(self._spec, "snapshot")
        slots, fingerprint = check_slots(env_ids, self.batch_size), self.fingerprint()
        if len(blobs) != len(slots):
            raise SnapshotError(f"Got {len(blobs)} snapshots for {len(slots)} slots.")
        stored, arrays = list(map(snapshots.Snapshot.from_bytes, blobs)), self._rules.arrays()
        for snapshot in stored:
            snapshot.check_fingerprint(fingerprint)
            snapshots.check_row(arrays, snapshot.progress)
        self.reset_batch([snapshot.task for snapshot in stored], slots)
        try:
            self.simulator.load([snapshot.simulator for snapshot in stored], slots)
        except BaseException:
            self._rules.lose(slots)
            raise
        for slot, snapshot in zip(slots, stored):
            snapshots.write_row(arrays, slot, snapshot.progress)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._rules.lose(np.arange(self.batch_size))
            self.simulator.close()

    def __getstate__(self) -> dict[str, Any]:
        if self._rebuild is None:
            raise CapabilityError("Only an environment made from a factory can be copied.")
        slots = np.flatnonzero(self._rules.started)
        blobs = self.snapshot_batch(slots) if len(slots) else []
        rules = self.ending, self._max_steps
        return {"rebuild": self._rebuild, "rules": rules, "slots": slots, "blobs": blobs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Episodes.__init__(self, state["rebuild"](), state["rebuild"])
        self.ending, max_steps = state["rules"]
        self.limit_steps(max_steps)
        if state["blobs"]:
            self.restore_batch(state["blobs"], state["slots"])

    def _started(self, env_ids: np.ndarray | None) -> np.ndarray:
        slots = check_slots(env_ids, self.batch_size)
        if self._closed:
            raise EpisodeError("This environment is closed. Make a new one.")
        waiting = ~self._rules.started[slots]
        if any_true(waiting):
            raise EpisodeError(f"Slot {slots[waiting][0]} has no episode. Reset it first.")
        return slots


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.setflags(write=False)
    return view
