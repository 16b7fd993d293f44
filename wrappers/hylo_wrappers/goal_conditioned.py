"""The goal-conditioned form that hindsight experience replay needs."""

from typing import Any

import numpy as np
from gymnasium import spaces

from hylo_core import CapabilityError, ConfigError, Layout
from hylo_wrappers.base import Wrapper
from hylo_wrappers.description import AnyEnv, gym_key, state_box
from hylo_wrappers.shells import Step


class GoalConditioned(Wrapper):
    """Observes `observation`, `achieved_goal` and `desired_goal`, and pays `compute_reward`.

    The keys and the tolerance are the task's. Nothing derived from the goal stays in
    `observation`, where relabelling would miss it. If success needs more than nearness, such as
    being at rest, each goal has one more value: 1 if the rest of the rule is met, and else 0.
    """

    changes_observations = reads_steps = True

    def __init__(self, env: AnyEnv) -> None:
        super().__init__(env)
        self.needs_observations()
        inner = self._inner = self.description
        if inner.details.goal is None:
            raise CapabilityError(f"{inner.spec.name} declares no goal to condition on.")
        goal = self._goal = inner.details.goal
        state = inner.spec.observation.state
        if others := getattr(inner.observation_space, "spaces", {}).keys() - map(gym_key, state):
            raise ConfigError(
                f"GoalConditioned can't take the goal out of {sorted(others)}, so relabelling "
                "would miss it. Wrap an env that observes state keys only."
            )
        kept = Layout({k: s for k, s in state.items() if k not in (goal.desired, *goal.derived)})
        self._kept = list(kept.columns)
        self._size, self._has_conditions = state[goal.desired][0], bool(goal.below or goal.flags)
        shape = (self._size + self._has_conditions,)
        goals = dict.fromkeys(("achieved_goal", "desired_goal"), shape)
        shapes = {"observation": (kept.size,), **goals}
        space = spaces.Dict([(key, state_box(*shape)) for key, shape in shapes.items()])
        self.redescribe(
            inner.with_state(kept.shapes | goals, observation_space=space, layout=kept.columns)
        )

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        """Return 1 where the goal is reached and 0 elsewhere, for any leading shape.

        Not -1 and 0: with those, a task that can fail would pay for failing early.
        """
        offset = np.subtract(achieved_goal, desired_goal, dtype=np.float64)[..., : self._size]
        is_reached = np.vecdot(offset, offset) < self._goal.tolerance**2
        if self._has_conditions:  # a relabelled goal's last value asks for nothing
            is_reached &= np.asarray(achieved_goal)[..., -1] > 0.5
        return is_reached.astype(np.float32)

    def transform_observation(self, observation: Any, info: dict[str, Any]) -> Any:
        read, goal = self._inner.read, self._goal
        if goal.visible and not read(observation, goal.visible).all():
            raise CapabilityError("GoalConditioned needs the goal, and this task hides it.")
        achieved, desired = read(observation, goal.achieved), read(observation, goal.desired)
        if self._has_conditions:
            met = self._meets_conditions(observation)[..., None]
            achieved = np.concatenate([achieved, met], axis=-1)
            desired = np.concatenate([desired, np.ones_like(met)], axis=-1)
        return {
            "observation": np.concatenate([read(observation, key) for key in self._kept], axis=-1),
            "achieved_goal": achieved.copy(),
            "desired_goal": desired.copy(),
        }

    def _meets_conditions(self, observation: Any) -> np.ndarray:
        read, goal = self._inner.read, self._goal
        slow = [np.linalg.norm(read(observation, k), axis=-1) < v for k, v in goal.below.items()]
        flagged = [(read(observation, k)[..., 0] > 0.5) == v for k, v in goal.flags.items()]
        return np.asarray(np.all(slow + flagged, axis=0))

    def transform_step(self, step: Step) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        goals = step.observation["achieved_goal"], step.observation["desired_goal"]
        return self.compute_reward(*goals).astype(np.float64), {}
