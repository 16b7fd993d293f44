"""From whatever names a policy to a policy for each task."""

import contextlib
import copy
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hylo_core import ConfigError, TaskSpec
from hylo_core.batch.factories import load
from hylo_core.batch.signatures import signature_of
from hylo_core.protocol.errors import require
from hylo_gym.config import EnvConfig
from hylo_gym.interfaces.policy import Policy
from hylo_gym.policies import baselines, runs
from hylo_gym.policies.experts import expert_for
from hylo_gym.policies.identity import digest_of
from hylo_gym.policies.servers.openpi import OpenPi
from hylo_gym.policies.servers.vlaeval import RAW, VlaEval
from hylo_wrappers.description import describe

_SERVERS = {"openpi": OpenPi, "vlaeval": VlaEval}


@dataclass(frozen=True)
class Choice:
    """A policy that was named. `make` builds it for a vector env, a task and the env's config."""

    name: str
    make: Callable[[Any, TaskSpec, EnvConfig], Policy]
    keywords: Mapping[str, Any] = field(default_factory=dict)  # of the env that it was trained on
    # What else tells it from another of that name, unless the name holds a digest of its weights.
    identify: Callable[[], str | None] | None = None
    wrappers: tuple[Callable[..., Any], ...] = ()  # that it was trained under
    fit: Callable[[Any], Any] = lambda envs: envs  # a last wrapper, for the actions that it gives
    may_keep_chunks: bool = False  # then it must see every step, whatever `replan` is


def choose_policy(policy: Any, resources: contextlib.ExitStack) -> Choice:
    if hasattr(policy, "predict"):
        from hylo_gym.policies.saved_models import ModelPolicy

        return _of_model(type(policy).__name__, ModelPolicy(policy), {})
    if callable(policy):
        _check_signature(policy)
        name = getattr(policy, "__qualname__", type(policy).__name__)
        return Choice(name, lambda *_: policy, identify=lambda: digest_of(policy))
    text = os.fspath(policy) if isinstance(policy, str | os.PathLike) else ""
    if text == "expert":
        return Choice(text, lambda _, task, config: expert_for(config, task))
    if text == "random":
        return Choice(
            text, lambda envs, *_: baselines.random_policy(describe(envs), envs.unwrapped.native)
        )
    if text == "idle":
        return Choice(text, lambda envs, *_: baselines.idle_policy(describe(envs)))
    if "://" in text:
        return _served(text, resources)
    if text and Path(text).exists():
        return _saved(Path(text))
    if ":" in text:
        loaded = choose_policy(load(text), resources)
        return copy.replace(loaded, name=text if loaded.identify else f"{text} {loaded.name}")
    raise ConfigError(
        f"Unknown policy {policy!r:.80}. Give expert, random, idle, a run's folder, a model, "
        "module:attr, openpi+ws://HOST:PORT or vlaeval+ws://HOST:PORT."
    )


def _check_signature(policy: Any) -> None:
    try:
        signature_of(policy).bind(None, None, None)
    except TypeError as error:
        raise ConfigError(
            f"A policy takes (observations, starts, instructions), and {policy!r:.80} doesn't."
        ) from error


def _served(address: str, resources: contextlib.ExitStack) -> Choice:
    kind, _, url = address.partition("+")
    if kind not in _SERVERS:
        raise ConfigError(f"A model server is openpi+ws://… or vlaeval+ws://…, not {address}.")
    server = resources.enter_context(contextlib.closing(_SERVERS[kind](url)))
    return Choice(
        kind + RAW * url.endswith(RAW),  # not its address: each job may have its own
        lambda *_: server,
        identify=lambda: digest_of(said) if (said := server.introduction()) else None,
        fit=server.fit,
        may_keep_chunks=server.may_keep_chunks,
    )


def _saved(path: Path) -> Choice:
    require("stable_baselines3", "sb3")
    from hylo_gym.policies.saved_models import load_policy

    file = path / runs.MODEL_FILE if path.is_dir() else path
    is_a_run = file.with_name(runs.RECORD_FILE).exists()
    policy = load_policy(file, is_a_run)
    keywords = runs.read_keywords(file.parent) if is_a_run else {}
    makers = runs.read_record(file.parent).wrappers if is_a_run else []
    choice = _of_model(file.name, policy, keywords)
    return copy.replace(choice, wrappers=tuple(each.load() for each in makers))


def _of_model(name: str, policy: Any, keywords: dict[str, Any]) -> Choice:
    weights = digest_of(policy.weights())
    identify = None if weights else lambda: None
    return Choice(f"{name} {weights}", lambda *_: policy, policy.keywords | keywords, identify)
