"""The batch extension: a Simulator's methods, from flat requests to flat replies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hylo_core.batch.checks import check_slots
from hylo_core.batch.simulator import Simulator
from hylo_core.protocol.contracts import TaskSpec
from hylo_core.server import columns
from hylo_core.server.wire import Fields

METHODS = (
    "check_task",
    "fingerprint",
    "reset_batch",
    "step_batch",
    "snapshot_batch",
    "restore_batch",
    "render_batch",
    "privileged_state_batch",
    "state_arrays",
)


class BatchMethods:
    """These apply no episode rules. The client does, just as it would in its own process."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator

    def describe(self, tasks: Sequence[TaskSpec]) -> Fields:
        """Return the reply to `open`."""
        return {
            "spec": self.simulator.spec().model_dump(mode="json"),
            "details": self.simulator.details().model_dump(mode="json", exclude_defaults=True),
            "tasks": [task.model_dump(mode="json") for task in tasks],
        }

    def check_task(self, spec: Any) -> Fields:
        self.simulator.check_task(TaskSpec.model_validate(spec))
        return {}

    def fingerprint(self) -> Fields:
        return {"fingerprint": self.simulator.fingerprint()}

    def reset_batch(self, slots: Any, **tasks: Any) -> Fields:
        return columns.of_observation(self.simulator.reset(columns.to_tasks(**tasks), slots))

    def step_batch(self, actions: Any, moving: Any = None, images: Any = True) -> Fields:
        return columns.of_result(self.simulator.step(actions, moving, bool(images)))

    def snapshot_batch(self, slots: Any) -> Fields:
        return {"states": self.simulator.save(slots)}

    def restore_batch(self, slots: Any, states: Any) -> Fields:
        """Reply with what `slots` now observe, against which a later replay is checked."""
        self.simulator.load(states, slots)
        spec = self.simulator.spec()
        size = spec.capabilities.batch_size
        held = self.simulator.step(
            np.zeros((size, *spec.action.shape)), np.zeros(size, bool), False
        )
        return {"state": held.observation.state.flat[check_slots(slots, size)]}

    def render_batch(self, slots: Any, camera: Any, width: Any, height: Any) -> Fields:
        return {"frames": self.simulator.render(camera, width, height, slots)}

    def privileged_state_batch(self) -> Fields:
        fields: Fields = {}
        columns.add_group(fields, "privileged/", self.simulator.privileged_state())
        return fields

    def state_arrays(self) -> Fields:
        fields: Fields = {}
        columns.add_group(fields, "arrays/", self.simulator.state_arrays())
        return fields
