"""What it takes to play a worker's episodes again: each slot's start, and its actions since."""

from collections.abc import Callable

import numpy as np

from hylo_core.protocol.batches import Layout, objects
from hylo_core.protocol.contracts import EnvSpec
from hylo_core.server.wire import Fields

type Call = Callable[[Fields], Fields]


class Journal:
    """Its size is that of the longest episode's actions, for each slot."""

    def __init__(self, spec: EnvSpec) -> None:
        size = spec.capabilities.batch_size
        self.started = np.zeros(size, bool)
        self.lengths = np.zeros(size, np.int64)
        self._scenarios = objects("", size)
        self._seeds, self._indices = np.zeros((2, size), np.uint64)
        self._restored = objects(None, size)
        self._actions = np.zeros((64, size, *spec.action.shape))
        self._room = len(self._actions)  # steps that fit for certain
        self._seen = np.zeros((size, Layout(spec.observation.state).size))
        self._slots, self._one_step = np.arange(size), np.ones(size, np.int64)

    def record(self, request: Fields, reply: Fields) -> None:
        """Note a call that succeeded."""
        method = request["method"]
        if method == "step_batch":
            if not self._room:
                self._make_room()
            self._room -= 1
            moving = request["moving"]
            self._actions[self.lengths, self._slots] = request["actions"]
            self.lengths = self.lengths + (self._one_step if moving is None else moving)
            self._seen[...] = reply["state"]
        elif method in ("reset_batch", "restore_batch"):
            slots = request["slots"]
            self.lengths[slots], self._seen[slots] = 0, reply["state"]
            if method == "restore_batch":
                self._restored[slots] = np.array(request["states"], object)
                return
            self.started[slots], self._restored[slots] = True, None
            lines = np.array(request["scenarios"].split("\n"), object)
            self._scenarios[slots] = lines[request["choices"]]
            self._seeds[slots], self._indices[slots] = request["seeds"], request["episode_indices"]

    def _make_room(self) -> None:
        longest = int(self.lengths.max())
        if 2 * longest > len(self._actions):
            self._actions = np.concatenate([self._actions, np.zeros_like(self._actions)])
        self._room = len(self._actions) - longest

    def restart(self, call: Call) -> None:
        """Reset each slot that has an episode to its task."""
        slots = np.flatnonzero(self.started)
        if len(slots):
            lines, choices = np.unique(self._scenarios[slots], return_inverse=True)
            tasks = {"scenarios": "\n".join(lines), "choices": choices.astype(np.int64)}
            tasks.update(seeds=self._seeds[slots], episode_indices=self._indices[slots])
            call({"method": "reset_batch", "slots": slots, **tasks})

    def replay(self, call: Call, wanted: np.ndarray) -> np.ndarray:
        """Play the slots of the mask `wanted` again. Return the mask of those that differ."""
        self.restart(call)
        restored = np.flatnonzero(wanted & np.not_equal(self._restored, np.array(None)))
        if len(restored):
            states = self._restored[restored].tolist()
            call({"method": "restore_batch", "slots": restored, "states": states})
        lengths = self.lengths * wanted
        for step in range(lengths.max() + 1):  # the last moves nothing, and only observes
            actions = self._actions[min(step, len(self._actions) - 1)]
            reply = call(step_request(actions, lengths > step, images=False))
        return wanted & (reply["state"].view(np.uint64) != self._seen.view(np.uint64)).any(axis=1)


def step_request(actions: np.ndarray, moving: np.ndarray | None, images: bool) -> Fields:
    return {"method": "step_batch", "actions": actions, "moving": moving, "images": images}
