"""One run of a policy, repeated through the vector env or on bare physics. Work is in steps."""

import contextlib
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from mujoco.batch import Batch

from benchmarks.workloads import Run, random_actions

SEED = 20_270_104  # no part of the product was tuned on it
_MAX_STEPS, _MAX_WORK = 150, 2**17  # so 4,096 slots take a reset and 32 steps


class KeptRun:
    """A horizon's worth of steps, kept so that no side is timed on the policy. Default: random."""

    def __init__(
        self, id_: str, slots: int, policy: Callable[[Any], Any] | None = None, **keywords: Any
    ) -> None:
        self._make = lambda: gym.make_vec(id_, slots, **keywords)
        self._actions, self._controls, self._restarts = [], [], []
        horizon = min(gym.spec(id_).max_episode_steps, _MAX_STEPS, _MAX_WORK // slots)
        self._steps = slots * horizon
        with contextlib.closing(self._make()) as envs:
            observations, _ = envs.reset(seed=SEED)
            physics, drawn = envs.native.simulator.world, random_actions(envs.action_space, horizon)
            batch, step = physics.batch, physics.step

            def keep_controls(moving: np.ndarray | None) -> dict[int, str]:
                self._controls.append((moving, physics.ctrl.copy()))  # before a restart
                return step(moving)

            physics.step, self._start = keep_controls, batch.state.copy()
            for _ in range(horizon):
                self._actions.append(policy(observations) if policy else next(drawn))
                observations = envs.step(self._actions[-1])[0]
                restarted = np.flatnonzero(envs.native.steps == 0)
                self._restarts.append((restarted, batch.state[restarted]))
            self._end, self._settings = batch.state.copy(), (physics.substeps, physics.stage)
            self._batch_settings = physics.model, slots, batch.nthread, batch.persistent

    @contextlib.contextmanager
    def through_env(self) -> Run:
        def run() -> float:
            envs.reset(seed=SEED)
            for actions in self._actions:
                envs.step(actions)
            return self._steps

        with contextlib.closing(self._make()) as envs:
            yield run
            self._check(envs.native.simulator.world.batch)

    @contextlib.contextmanager
    def on_bare_physics(self) -> Run:
        """The same states on `mujoco.batch` alone. A restart costs it only a copy."""
        batch = Batch(*self._batch_settings)
        batch.bind("sensordata")
        ctrl = batch.bind("ctrl")

        def run() -> float:
            np.copyto(batch.state, self._start)
            for (moving, control), (slots, states) in zip(
                self._controls, self._restarts, strict=True
            ):
                ctrl[:] = control
                batch.step(moving, *self._settings)
                if len(slots):
                    batch.state[slots] = states
            return self._steps

        yield run
        self._check(batch)

    def _check(self, batch: Batch) -> None:
        if not np.array_equal(batch.state, self._end):
            raise RuntimeError("A side left the kept run, so it timed other work.")
