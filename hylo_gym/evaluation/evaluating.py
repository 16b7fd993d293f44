"""`evaluate`: planning an evaluation, playing what is left of it, and saving as it goes."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from hylo_core import ConfigError, TaskArray, TaskSpec
from hylo_core.checks import check_count
from hylo_core.factories import Factory
from hylo_core.remote.placement import Placement
from hylo_core.seeds import split_base
from hylo_gym.evaluation.choosing import choose_policy
from hylo_gym.evaluation.playing import finished_episodes
from hylo_gym.evaluation.report import Episode, Plan, Report
from hylo_gym.evaluation.report_file import ReportFile
from hylo_gym.policies import Policy
from hylo_gym.recipes import Recipe
from hylo_gym.registry import INTERFACE_KEYWORDS, resolve
from hylo_gym.versions import package_versions
from hylo_wrappers.action_forms import ActionChunks
from hylo_wrappers.task_files import Tasks, choose_tasks

MAX_EPISODES = 10**7
_CHANGE_NO_RESULT = {*Placement.model_fields, "threads", "task", "max_episode_steps"}


def evaluate(
    id: Factory,
    policy: Any,
    episodes: int = 100,
    *,
    split: str = "heldout",
    num_envs: int | None = None,
    tasks: Tasks | None = None,
    replan: int | None = None,
    shard: tuple[int, int] = (1, 1),
    out: str | os.PathLike[str] | None = None,
    wrappers: Sequence[Callable[[Any], Any]] = (),
    progress: Callable[[int, int], None] = lambda done, total: None,
    **keywords: Any,
) -> Report:
    """Play the first `episodes` of a split of each task. docs/evaluation.md has the arguments."""
    entry, began = resolve(id), time.monotonic()
    episodes = check_count("episodes", episodes, MAX_EPISODES)
    split_base(split)
    if not 1 <= shard[0] <= shard[1]:
        raise ConfigError(f"A shard is i of n, with i from 1 to n, not {shard[0]} of {shard[1]}.")
    file = ReportFile(out) if out else None
    with contextlib.ExitStack() as resources:
        choice = choose_policy(policy, id, resources)
        keywords = {**choice.keywords, **keywords}
        slots = min(Recipe(**entry.recipe).slots if num_envs is None else num_envs, episodes)
        envs: Any = gym.make_vec(entry.gym_spec(**keywords), slots, **keywords)
        resources.callback(envs.close)
        specs = _take_over_horizons(envs.hooks, tasks, split, "max_episode_steps" in keywords)
        told = {key: value for key, value in keywords.items() if key not in _CHANGE_NO_RESULT}
        plan = Plan(
            environment=envs.native.spec().name,
            keywords=json.loads(json.dumps(told, default=_name_of)),
            tasks=specs,
            split=split,
            episodes_per_task=episodes,
            policy=choice.name,
            replan=replan,
            wrappers=tuple(_name_of(getattr(each, "func", each)) for each in wrappers),
            fingerprint=envs.native.fingerprint(),
            versions=package_versions() | {"environment": envs.native.spec().version},
        )
        earlier = file and file.earlier
        if earlier:
            plan.check_same(earlier.plan, str(out))
        done, began = (list(earlier.episodes), began - earlier.seconds) if earlier else ([], began)
        todo = _left_to_play(plan, shard, done)
        total = len(done) + sum(map(len, todo))
        if earlier and total == len(done):
            raise ConfigError(f"{out} is finished, and a report is never overwritten.")
        envs = ActionChunks(envs, replan) if replan is not None else envs
        for wrapper in wrappers:
            envs = wrapper(envs)
        own = {key: value for key, value in keywords.items() if key not in INTERFACE_KEYWORDS}
        try:
            for index, numbers in enumerate(todo):
                if not len(numbers):
                    continue
                act = _cut_to(replan, choice.make(envs, specs[index], own), envs)
                for finished in _play(envs, act, plan, index, numbers):
                    done += finished
                    progress(len(done), total)
                    if file and file.is_due():
                        file.save(Report.build(plan, done, time.monotonic() - began))
        finally:
            report = Report.build(plan, done, time.monotonic() - began)
            if file and done:
                file.save(report)
    return report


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


def _left_to_play(plan: Plan, shard: tuple[int, int], done: list[Episode]) -> list[np.ndarray]:
    """A shard is a run of neighbouring episodes, so that it builds few scenes."""
    left = np.zeros((len(plan.tasks), plan.episodes_per_task), bool)
    left.flat[(shard[0] - 1) * left.size // shard[1] : shard[0] * left.size // shard[1]] = True
    for episode in done:
        left[episode[:2]] = False
    return [np.flatnonzero(row) for row in left]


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


def _play(
    envs: Any, policy: Policy, plan: Plan, task: int, numbers: np.ndarray
) -> Iterator[list[Episode]]:
    instances = TaskArray.from_split(plan.tasks[task], plan.split, plan.episodes_per_task)[numbers]
    for rows, results in finished_episodes(envs, policy, instances):
        outcomes = np.where(
            results.sim_error, "sim_error", np.where(results.success, "success", "failure")
        )
        columns = numbers[rows], outcomes, results.returns, results.lengths
        yield [
            Episode(task, *row)
            for row in zip(*(column.tolist() for column in columns), strict=True)
        ]
