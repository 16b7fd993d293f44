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
from hylo_gym.evaluation.report import Plan, Report
from hylo_gym.evaluation.rollout import finished_episodes
from hylo_gym.policies import Policy
from hylo_gym.recipes import Recipe
from hylo_gym.registry import INTERFACE_KEYWORDS, resolve
from hylo_gym.versions import package_versions
from hylo_wrappers.action_forms import ActionChunks
from hylo_wrappers.task_files import Tasks, choose_tasks

MAX_EPISODES = 10**7
type Progress = Callable[[int, int], None]  # of the episodes that are done, and their total
_CHANGE_NO_RESULT = {*Placement.model_fields, "threads", "reward_info", "task", "max_episode_steps"}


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
        self._choice = choose_policy(policy, id, resources)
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
        self._done, self._left = bytearray(), _episodes_of(shard, self.plan)
        self._envs = ActionChunks(envs, replan) if replan is not None else envs
        for wrapper in wrappers:
            self._envs = wrapper(self._envs)

    def count_as_done(self, rows: np.ndarray) -> None:
        """Take in a ROW for each episode that has been played, here or by an earlier job."""
        self._done += rows.tobytes()
        self._left[rows["task"], rows["number"]] = False

    def is_finished(self) -> bool:
        return not self._left.any()

    def play(self, progress: Progress) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield what `finished_episodes` does for the episodes that are left, task after task."""
        plan, total = self.plan, len(self._done) // ROW.itemsize + int(self._left.sum())
        for index in np.flatnonzero(self._left.any(axis=1)).tolist():
            task = plan.tasks[index]
            policy = self._choice.make(self._envs, task, self.native_keywords)
            policy = _cut_to(plan.replan, policy, self._envs)
            listed = TaskArray.from_split(task, plan.split, np.flatnonzero(self._left[index]))
            for slots, rows in finished_episodes(self._envs, policy, listed):
                rows["task"] = index
                self.count_as_done(rows)
                yield slots, rows
                progress(len(self._done) // ROW.itemsize, total)

    def report(self, seconds: float) -> Report:
        """Return that of the episodes so far."""
        return Report.build(self.plan, np.frombuffer(bytes(self._done), ROW), seconds)


def _episodes_of(shard: tuple[int, int], plan: Plan) -> np.ndarray:
    """Return a mask, by task and number. A shard's are neighbours, so it builds few scenes."""
    (part, parts), mask = shard, np.zeros((len(plan.tasks), plan.episodes_per_task), bool)
    mask.flat[(part - 1) * mask.size // parts : part * mask.size // parts] = True
    return mask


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
