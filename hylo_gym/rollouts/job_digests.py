"""What a job's names stand for: digests of its env, its policy, its wrappers and its tasks.

A `job_name` is the user's word that the code is the same, so it replaces each digest of code.
"""

from collections.abc import Callable, Sequence
from typing import Any

from hylo_core import ConfigError, TaskSpec
from hylo_core.batch import snapshot_starts
from hylo_core.batch.factories import load
from hylo_gym.config import EnvConfig
from hylo_gym.policies.choosing import Choice
from hylo_gym.policies.identity import digest_of
from hylo_gym.policies.kept_models import with_models_replaced

type Digests = dict[str, str | None]


def code_digests(
    config: EnvConfig, policy: Choice, wrappers: Sequence[Callable[..., Any]], job_name: str | None
) -> Digests:
    factory = config.entry.load()  # None if only a server can import it
    own = with_models_replaced(config.own_keywords, factory, lambda kept: str(digest_of(kept)))
    digests = {
        "env's keywords": digest_of(sorted(own.items())) or job_name,
        "env's code": job_name or (None if factory is None else digest_of(factory)),
        "wrappers": job_name or digest_of(list(wrappers)),
    }
    return digests | ({"policy": job_name or policy.identify()} if policy.identify else {})


def task_digests(tasks: Sequence[TaskSpec], job_name: str | None) -> Digests:
    files = [(snapshot_starts.file_of(task), task.params) for task in tasks]
    rules = [task.success.ref for task in tasks if task.success.kind == "callable"]
    return {
        "tasks' files": digest_of(files) or job_name,
        "success rules": job_name or _of_rules(rules),
    }


def _of_rules(refs: list[Any]) -> str | None:
    try:
        return digest_of([load(ref) for ref in refs])
    except ConfigError, ImportError:  # only the env's runtime has them
        return None
