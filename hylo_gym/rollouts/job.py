"""A policy, an env and a fixed list of episodes: what evaluate, record and play all run."""

import contextlib
import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from hylo_core import ConfigError, Episodes, TaskArray, TaskSpec
from hylo_core.batch.checks import check_count
from hylo_core.batch.factories import Factory
from hylo_core.batch.seeds import split_base
from hylo_core.protocol.errors import RecoveryWarning
from hylo_gym.interfaces.vector_env import VectorEnv
from hylo_gym.policies.choosing import choose_policy
from hylo_gym.policies.kept_models import portable_identity
from hylo_gym.registry.entries import configure
from hylo_gym.rollouts.chunks import ChunksNeedReplanError, cut_to
from hylo_gym.rollouts.episode_table import ROW
from hylo_gym.rollouts.job_digests import code_digests, task_digests
from hylo_gym.rollouts.report import Plan, Report
from hylo_gym.rollouts.rollout import finished_episodes
from hylo_gym.runtimes.versions import package_versions
from hylo_wrappers.action_forms import ActionChunks
from hylo_wrappers.description import layers
from hylo_wrappers.task_files import Tasks, choose_tasks
from hylo_wrappers.task_sampler import TaskSampler

MAX_EPISODES = 10**7
_ATTEMPTS = 3
# A plan has these in its tasks, so its keywords leave them unset.
_IN_THE_TASKS: dict[str, Any] = dict.fromkeys(
    ("task", "params", "reward_weights", "max_episode_steps")
)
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
        job_name: str | None = None,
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
        if config.task is None and isinstance(tasks, list | tuple) and tasks:
            config = copy.replace(config, task=tasks[0])  # the env may list none of its own
        wrappers = (*self._choice.wrappers, *wrappers)
        self.config = config.with_reward_terms() if self.reads_reward_terms else config
        slots = min(config.usual_slots if num_envs is None else num_envs, episodes)
        envs = resources.enter_context(contextlib.closing(VectorEnv(slots, self.config)))
        self.batch: Episodes = envs.native
        # Before they are called, since a wrapper or a policy may change as it runs.
        digests = code_digests(config, self._choice, wrappers, job_name)
        self._bare_envs, self._wrappers = envs, wrappers
        self._wrap(None if self._choice.may_keep_chunks else replan)
        self._tasks = _choose_tasks(self._envs, tasks, split)
        keywords, models = portable_identity(copy.replace(config, **_IN_THE_TASKS))
        self.plan = Plan(
            environment=self.batch.spec().name,
            keywords=keywords,
            models=models,
            tasks=tuple(
                task.model_copy(update={"max_steps": self.batch.horizon_of(task)})
                for task in self._tasks
            ),
            split=split,
            episodes_per_task=episodes,
            policy=self._choice.name,
            replan=replan,
            wrappers=tuple(_name_of(each) for each in wrappers),
            fingerprint=self.batch.fingerprint(),
            versions=package_versions() | {"environment": self.batch.spec().version},
            digests=digests | task_digests(self._tasks, job_name),
        )
        self._done, self._left = bytearray(), _episodes_of(shard, self.plan)

    def _wrap(self, replan: int | None) -> None:
        envs, self._replan = self._bare_envs, replan
        self._envs: Any = ActionChunks(envs, replan) if replan is not None else envs
        for wrapper in (*self._wrappers, self._choice.fit):
            self._envs = wrapper(self._envs)

    def count_as_done(self, rows: np.ndarray) -> None:
        """Take in a ROW for each episode that has been played, here or by an earlier job."""
        self._done += rows.tobytes()
        self._left[rows["task"], rows["number"]] = False

    def count_done(self) -> int:
        return len(self._done) // ROW.itemsize

    def play(self, progress: ShowProgress) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield what `finished_episodes` does for the episodes that are left, task after task."""
        total = self.count_done() + int(self._left.sum())
        for index in np.flatnonzero(self._left.any(axis=1)).tolist():
            for slots, rows in self._play_task(index):
                rows["task"] = index
                self.count_as_done(rows)
                yield slots, rows
                progress(self.count_done(), total)

    def play_again(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Play the episodes of these ROWs once more. They don't count a second time."""
        counted = self._done, self._left
        self._done, self._left = bytearray(), np.zeros_like(self._left)
        self._left[rows["task"], rows["number"]] = True
        try:
            yield from self.play(lambda done, total: None)
        finally:
            self._done, self._left = counted

    def _play_task(self, index: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Episodes that the machinery lost are still left afterwards, so they are tried again."""
        task = self._tasks[index]
        for _ in range(_ATTEMPTS):
            losses: list[str] = []
            policy = self._choice.make(self._envs, task, self.config)
            policy = cut_to(self._replan, policy, self._envs)
            listed = TaskArray.from_split(task, self.plan.split, np.flatnonzero(self._left[index]))
            try:
                yield from finished_episodes(self._envs, policy, listed, losses)
            except ChunksNeedReplanError:
                if (usual := self.plan.replan or self.batch.details().replan) is None:
                    raise
                self._wrap(usual)
                continue
            if not losses:
                return
        warnings.warn(
            f"{len(losses)} episodes of {task.id} stay unfinished after {_ATTEMPTS} attempts "
            f"({losses[0]}).",
            RecoveryWarning,
            stacklevel=2,
        )

    def report(self, seconds: float) -> Report:
        """Return that of the episodes so far."""
        rows = np.frombuffer(bytes(self._done), ROW)
        return Report.build(self.plan, rows, seconds, self._left.sum(axis=1).tolist())


def _episodes_of(shard: tuple[int, int], plan: Plan) -> np.ndarray:
    """Return a mask, by task and number. A shard's are neighbours, so it builds few scenes."""
    (part, parts), mask = shard, np.zeros((len(plan.tasks), plan.episodes_per_task), bool)
    mask.flat[(part - 1) * mask.size // parts : part * mask.size // parts] = True
    return mask


def _name_of(wrapper: Any) -> str:
    function = getattr(wrapper, "func", wrapper)  # inside a functools.partial
    return getattr(function, "__name__", type(function).__name__)


def _choose_tasks(envs: Any, tasks: Tasks | None, split: str) -> tuple[TaskSpec, ...]:
    """Return those of `tasks`, or else those of a TaskSampler among the wrappers, or the id's."""
    base = envs.unwrapped
    sampler = next((each for each in layers(envs) if isinstance(each, TaskSampler)), None)
    if tasks is not None:
        chosen = tuple(choose_tasks(tasks, base.description.tasks, split, base.native.check_task))
    else:
        chosen = tuple(sampler.task_specs) if sampler else (base.hooks.task,)
    if sampler and sampler.split not in ("train", split):  # "train" is only its default
        raise ConfigError(f"The TaskSampler's split is {sampler.split}, and this job's is {split}.")
    if sampler and any(task not in sampler.task_specs for task in chosen):
        raise ConfigError("The TaskSampler lacks some of `tasks`. Name the tasks in one place.")
    if len({task.id for task in chosen}) < len(chosen):
        raise ConfigError("Each task of an evaluation needs an id of its own.")
    return tuple(map(base.hooks.params.of_task, chosen))
