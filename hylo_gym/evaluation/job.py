"""A policy, an env and a fixed list of episodes: what evaluate, record and play all run."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from hylo_core import ConfigError, Episodes, TaskArray, TaskSpec
from hylo_core.checks import check_count
from hylo_core.factories import Factory
from hylo_core.remote.placement import Placement
from hylo_core.seeds import split_base
from hylo_gym.evaluation.choosing import choose_policy
from hylo_gym.evaluation.episode_table import ROW
from hylo_gym.evaluation.report import Plan
from hylo_gym.evaluation.rollout import finished_episodes
from hylo_gym.policies import Policy
from hylo_gym.recipes import Recipe
from hylo_gym.registry import INTERFACE_KEYWORDS, resolve
from hylo_gym.versions import package_versions
from hylo_wrappers.action_forms import ActionChunks
from hylo_wrappers.task_files import Tasks, choose_tasks

MAX_EPISODES = 10**7
Progress = Callable[[int, int], None]  # of the episodes that are done, and their total
_CHANGE_NO_RESULT = {*Placement.model_fields, "threads", "reward_info", "task", "max_episode_steps"}
_NONE_DONE = np.empty(0, ROW)


class Job:
    """docs/evaluation.md has the arguments. `resources` closes what this opens."""

    def __init__(
        self,
        resources: contextlib.ExitStack,
        id: Factory,
        policy: Any,
        episodes: int,
        *,
        split: str = "heldout",
        num_envs: int | None = None,
        tasks: Tasks | None = None,
        replan: int | None = None,
        shard: tuple[int, int] = (1, 1),
        wrappers: Sequence[Callable[[Any], Any]] = (),
        **keywords: Any,
    ) -> None:
        entry, episodes = resolve(id), check_count("episodes", episodes, MAX_EPISODES)
        split_base(split)
        if not 1 <= shard[0] <= shard[1]:
            raise ConfigError(
                f"A shard is i of n, with i from 1 to n, not {shard[0]} of {shard[1]}."
            )
        self._shard, self._choice = shard, choose_policy(policy, id, resources)
        keywords = {**self._choice.keywords, **keywords}
        slots = min(Recipe(**entry.recipe).slots if num_envs is None else num_envs, episodes)
        envs: Any = gym.make_vec(entry.gym_spec(**keywords), slots, **keywords)
        resources.callback(envs.close)
        self.batch: Episodes = envs.native
        self.native_keywords = {k: v for k, v in keywords.items() if k not in INTERFACE_KEYWORDS}
        told = {key: value for key, value in keywords.items() if key not in _CHANGE_NO_RESULT}
        self.plan = Plan(
            environment=self.batch.spec().name,
            keywords=json.loads(json.dumps(told, default=_name_of)),
            tasks=_take_over_horizons(envs.hooks, tasks, split, "max_episode_steps" in keywords),
            split=split,
            episodes_per_task=episodes,
            policy=self._choice.name,
            replan=replan,
            wrappers=tuple(_name_of(getattr(each, "func", each)) for each in wrappers),
            fingerprint=self.batch.fingerprint(),
            versions=package_versions() | {"environment": self.batch.spec().version},
        )
        self._envs = ActionChunks(envs, replan) if replan is not None else envs
        for wrapper in wrappers:
            self._envs = wrapper(self._envs)

    def left(self, done: np.ndarray = _NONE_DONE) -> np.ndarray:
        """Return a mask, by task and number. A shard's are neighbours, so it builds few scenes."""
        (part, parts), plan = self._shard, self.plan
        left = np.zeros((len(plan.tasks), plan.episodes_per_task), bool)
        left.flat[(part - 1) * left.size // parts : part * left.size // parts] = True
        left[done["task"], done["number"]] = False
        return left

    def play(self, left: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield what `finished_episodes` does, task after task."""
        plan = self.plan
        for index in np.flatnonzero(left.any(axis=1)).tolist():
            task = plan.tasks[index]
            policy = self._choice.make(self._envs, task, self.native_keywords)
            policy = _cut_to(plan.replan, policy, self._envs)
            listed = TaskArray.from_split(task, plan.split, np.flatnonzero(left[index]))
            for slots, rows in finished_episodes(self._envs, policy, listed):
                rows["task"] = index
                yield slots, rows


def _name_of(value: Any) -> Any:
    """Stand in for a keyword that isn't JSON. The fingerprint tells two robots apart."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return getattr(value, "__name__", type(value).__name__)


def _take_over_horizons(
    hooks: Any, tasks: Tasks | None, split: str, is_limited: bool
) -> tuple[TaskSpec, ...]:
    """Return the tasks, each with its horizon in `max_steps`, which no id then cuts short."""
    own, horizon = hooks.description.tasks, hooks.batch.horizon
    chosen = (
        (hooks.task,) if tasks is None else choose_tasks(tasks, own, split, hooks.batch.check_task)
    )
    if len({task.id for task in chosen}) < len(chosen):
        raise ConfigError("Each task of an evaluation needs an id of its own.")
    hooks.keep_own_horizons()
    return tuple(
        task.model_copy(update={"max_steps": horizon.limit})
        if is_limited or task == horizon.lifted
        else task
        for task in chosen
    )


def _cut_to(replan: int | None, policy: Policy, envs: Any) -> Policy:
    """Keep the first `replan` actions of each chunk, or just the first."""
    rank = len(envs.single_action_space.shape) + (replan is None)  # of a batch's single actions

    def act(*arguments: Any) -> np.ndarray:
        actions = np.asarray(policy(*arguments))
        if replan is None:
            return actions[:, 0] if actions.ndim > rank else actions
        chunks = actions if actions.ndim > rank else actions[:, None]
        if chunks.shape[1] < replan:
            raise ConfigError(
                f"replan is {replan}, but the policy's chunks have {chunks.shape[1]}."
            )
        return chunks[:, :replan]

    return act
