"""One recorded run, replayed through the vector env or on bare physics. Work is in steps."""

import contextlib
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from mujoco.batch import Batch

from benchmarks.workloads import Run


class Recording:
    """`steps` of a policy, so that no replay is timed on the policy.

    Episodes restart within the step that ends them, so every step of every slot is simulated.
    """

    def __init__(self, id_: str, slots: int, policy: Callable[[Any], Any], steps: int) -> None:
        self._id, self._slots = id_, slots
        self._actions, self._controls, self._restarts = [], [], []
        with contextlib.closing(self._make()) as envs:
            observations, _ = envs.reset(seed=0)
            physics = envs.native.simulator.world
            batch, step = physics.batch, physics.step

            def record_controls(moving: np.ndarray | None) -> dict[int, str]:
                self._controls.append(physics.ctrl.copy())  # before a restart replaces them
                return step(moving)

            physics.step, self._start = record_controls, batch.state.copy()
            for _ in range(steps):
                self._actions.append(policy(observations))
                observations, _, terminated, truncated, _ = envs.step(self._actions[-1])
                ended = np.flatnonzero(terminated | truncated)
                self._restarts.append((ended, batch.state[ended]))
            self._end, self._substeps = batch.state.copy(), physics.substeps
            self._batch_settings = physics.model, slots, batch.nthread, batch.persistent

    def _make(self) -> Any:
        return gym.make_vec(self._id, self._slots, autoreset_mode="SameStep")

    @contextlib.contextmanager
    def through_env(self) -> Run:
        def run() -> float:
            envs.reset(seed=0)
            for actions in self._actions:
                envs.step(actions)
            return len(self._actions) * self._slots

        with contextlib.closing(self._make()) as envs:
            yield run
            self._check(envs.native.simulator.world.batch)

    @contextlib.contextmanager
    def on_bare_physics(self) -> Run:
        """The same states on `mujoco.batch` alone. A restart costs it only a copy."""
        batch = Batch(*self._batch_settings)
        batch.bind("sensordata")
        ctrl, stage = batch.bind("ctrl"), int(mujoco.mjtStage.mjSTAGE_VEL)

        def run() -> float:
            np.copyto(batch.state, self._start)
            for control, (ended, states) in zip(self._controls, self._restarts, strict=True):
                ctrl[:] = control
                batch.step(None, self._substeps, stage)
                batch.state[ended] = states
            return len(self._controls) * self._slots

        yield run
        self._check(batch)

    def _check(self, batch: Batch) -> None:
        if not np.array_equal(batch.state, self._end):
            raise RuntimeError("The replay left the recording, so it timed other work.")
