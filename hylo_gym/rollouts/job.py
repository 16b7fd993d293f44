"""A policy, an env and a fixed list of episodes: what evaluate, record and play all run."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from hylo_core import ConfigError, Episodes, TaskArray, TaskSpec
from hylo_core.batch.checks import check_count
from hylo_core.batch.factories import Factory
from hylo_core.batch.seeds import split_base
from hylo_gym.interfaces.policy import Policy
from hylo_gym.interfaces.vector_env import VectorEnv
from hylo_gym.policies.choosing import choose_policy
from hylo_gym.registry.entries import configure
from hylo_gym.rollouts.episode_table import ROW
from hylo_gym.rollouts.report import Plan, Report
from hylo_gym.rollouts.rollout import finished_episodes
from hylo_gym.runtimes.versions import package_versions
from hylo_wrappers.action_forms import ActionChunks
from hylo_wrappers.task_files import Tasks, choose_tasks

MAX_EPISODES = 10**7
type ShowProgress = Callable[[int, int], None]  # of the episodes that are done, and their total


class Job:
    """docs/evaluation.md has the arguments. `resources` closes what this opens."""

    reads_reward_terms: ClassVar[bool] = False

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
        episodes = check_count("episodes", episodes, MAX_EPISODES)
        split_base(split)
        if not 1 <= shard[0] <= shard[1]:
            raise ConfigError(
                f"A shard is i of n, with i from 1 to n, not {shard[0]} of {shard[1]}."
            )
        self._choice = choose_policy(policy, resources)
        config = configure(id, {**self._choice.keywords, **keywords})
        self.config = config.with_reward_terms() if self.reads_reward_terms else config
        slots = min(config.usual_slots if num_envs is None else num_envs, episodes)
        envs = resources.enter_context(contextlib.closing(VectorEnv(slots, self.config)))
        self.batch: Episodes = envs.native
        self.plan = Plan(
            environment=self.batch.spec().name,
            # The plan's tasks say what these two did.
            keywords=copy.replace(config, task=None, max_episode_steps=None).identity(),
            tasks=_tasks_with_horizons(envs, tasks, split),
            split=split,
            episodes_per_task=episodes,
            policy=self._choice.name,
            replan=replan,
            wrappers=tuple(_name_of(each) for each in wrappers),
            fingerprint=self.batch.fingerprint(),
            versions=package_versions() | {"environment": self.batch.spec().version},
        )
        self._done, self._left = bytearray(), _episodes_of(shard, self.plan)
        self._envs: Any = ActionChunks(envs, replan) if replan is not None else envs
        for wrapper in wrappers:
            self._envs = wrapper(self._envs)

    def count_as_done(self, rows: np.ndarray) -> None:
        """Take in a ROW for each episode that has been played, here or by an earlier job."""
        self._done += rows.tobytes()
        self._left[rows["task"], rows["number"]] = False

    def is_finished(self) -> bool:
        return not self._left.any()

    def play(self, progress: ShowProgress) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield what `finished_episodes` does for the episodes that are left, task after task."""
        plan, total = self.plan, len(self._done) // ROW.itemsize + int(self._left.sum())
        for index in np.flatnonzero(self._left.any(axis=1)).tolist():
            task = plan.tasks[index]
            policy = self._choice.make(self._envs, task, self.config)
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


def _name_of(wrapper: Any) -> str:
    function = getattr(wrapper, "func", wrapper)  # inside a functools.partial
    return getattr(function, "__name__", type(function).__name__)


def _tasks_with_horizons(envs: VectorEnv, tasks: Tasks | None, split: str) -> tuple[TaskSpec, ...]:
    """Return the tasks to play, each with the horizon that it will have as its `max_steps`."""
    own, batch = envs.description.tasks, envs.native
    chosen = (
        [envs.hooks.task] if tasks is None else choose_tasks(tasks, own, split, batch.check_task)
    )
    if len({task.id for task in chosen}) < len(chosen):
        raise ConfigError("Each task of an evaluation needs an id of its own.")
    return tuple(task.model_copy(update={"max_steps": batch.horizon_of(task)}) for task in chosen)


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
