"""A curriculum: params that change at given steps of a training run."""

from collections.abc import Mapping
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from hylo_core import ConfigError
from hylo_core.protocol.contracts import merge_params

type Stages = Mapping[int, Mapping[str, Any]]


def read_schedule(schedule: Any) -> dict[int, dict[str, Any]]:
    """Take steps as people type them: 200000, "200_000" or "2e5"."""
    try:
        stages = {float(steps): merge_params({}, params) for steps, params in schedule.items()}
    except AttributeError, TypeError, ValueError:
        stages = {}
    is_sound = all(steps >= 0 and steps.is_integer() for steps in stages)
    if not is_sound or not isinstance(schedule, Mapping) or len(stages) != len(schedule):
        example = {0: {"mass": 1}, 100_000: {"mass": [0.5, 2]}}
        raise ConfigError(
            f"A schedule maps steps to params, as in {example}, not {schedule!r:.80}."
        )
    return {int(steps): stages[steps] for steps in sorted(stages)}


class Schedule(BaseCallback):
    """Each stage adds to those before it. All are checked now, and not when they come."""

    def __init__(self, stages: Stages, env: Any, total: int) -> None:
        super().__init__()
        if stages and max(stages) >= total:
            raise ConfigError(
                f"The schedule has step {max(stages):,}, and the run ends at {total:,}."
            )
        self._env, self._left, params = env, dict(sorted(stages.items())), env.hooks.params
        for changes in self._left.values():
            params = params.with_more(changes)
            env.native.check_task(params.of_task(env.hooks.task))

    def catch_up(self, steps: int) -> None:
        while self._left and (first := next(iter(self._left))) <= steps:
            self._env.set_params(**self._left.pop(first))

    def _on_step(self) -> bool:
        self.catch_up(self.num_timesteps)
        return True
