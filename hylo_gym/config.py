"""The one description of an env: what a name and keywords mean, parsed where the user calls us."""

import contextlib
import copy
import dataclasses
import functools
import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from gymnasium.vector import AutoresetMode
from pydantic import ValidationError

from hylo_core import ConfigError, EndingRule, Episodes, TaskSpec
from hylo_core.batch.checks import MAX_BATCH_SIZE, check_count
from hylo_core.batch.factories import (
    Factory,
    TaskChoice,
    choose_task,
    list_tasks,
    load,
    open_simulator,
)
from hylo_core.batch.signatures import signature_of
from hylo_core.batch.trust import offered_keywords
from hylo_core.protocol.contracts import MAX_STEPS, merge_params
from hylo_core.protocol.errors import field_problems, unknown
from hylo_core.remote.placement import Placement

NO_FACTORY = ""  # for an environment that exists only on a server
DEFAULT_SLOTS = 256
_SEND_IT_ELSEWHERE = {"runtime", "url", "workers", "engine"}


@dataclass(frozen=True)
class Entry:
    """What a name or an id stands for. It is plain data: nothing in it is checked or imported."""

    name: str
    factory: Factory
    keywords: Mapping[str, Any] = field(default_factory=dict)  # defaults
    expert: Factory | None = None
    recipe: Mapping[str, Any] = field(default_factory=dict)
    id: str | None = None
    task: TaskChoice = 0  # the id's task
    horizon: int | None = None  # replaces that task's max_steps

    def load(self) -> Any:
        """Return the factory, or None if only a runtime or a server can import it."""
        with contextlib.suppress(ConfigError, ImportError):
            return load(self.factory)

    def parameters(self) -> Mapping[str, Any]:
        """Return the keywords that the factory names, as far as this process can tell."""
        return signature_of(factory).parameters if callable(factory := self.load()) else {}


class Keyword(NamedTuple):
    """How one of hylo-gym's keywords is treated."""

    help: str
    read: Callable[[str, Any], Any] = lambda name, value: value  # checks a value, and returns it
    for_factory: bool = False  # the factory is given it
    for_gymnasium: bool = False  # a native env has no use for it
    changes_results: bool = True  # so it is part of the identity


def _keyword(default: Any, help: str, **treatment: Any) -> Any:
    return field(default=default, metadata={"keyword": Keyword(help, **treatment)})


def _one_of(*choices: Any) -> Callable[[str, Any], Any]:
    def read(name: str, value: Any) -> Any:
        if (value := getattr(value, "value", value)) not in choices:  # an enum stands for its value
            raise ConfigError(unknown(name, value, map(str, choices)))
        return value

    return read


def _read_names(name: str, values: Any) -> dict[str, Any]:
    if not (isinstance(values, Mapping) and all(isinstance(key, str) for key in values)):
        raise ConfigError(f"{name} must map names to values, not {values!r:.80}.")
    return merge_params({}, values)


def _read_horizon(name: str, steps: Any) -> int:
    return MAX_STEPS if steps == -1 else check_count(name, steps, MAX_STEPS)


@dataclass(frozen=True)
class EnvConfig:
    """It opens the env, lists its tasks, and gives its identity.

    To add a keyword, declare it below: parsing, errors and docs/keywords.md follow from that.
    """

    entry: Entry
    own_keywords: Mapping[str, Any]  # the factory's, which pass through untouched
    placement: Placement

    task: TaskChoice | None = _keyword(
        None,
        "One of the env's tasks, by id or index, or a `TaskSpec` of your own, or its fields.",
        for_gymnasium=True,
    )
    params: Mapping[str, Any] | None = _keyword(
        None,
        'Changes to the params of every task, as in `{"mass": [0.5, 2]}`.',
        read=_read_names,
        for_gymnasium=True,
    )
    reward_weights: Mapping[str, float] | None = _keyword(
        None,
        'Changes to the weights of the reward\'s terms, as in `{"time": 0}`.',
        read=_read_names,
        for_gymnasium=True,
    )
    max_episode_steps: int | None = _keyword(
        None,
        "The horizon of every task, longer or shorter than its own. `-1` removes the limit.",
        read=_read_horizon,
    )
    terminate_on_success: bool = _keyword(
        True, "Whether success ends an episode.", read=_one_of(True, False)
    )
    obs_mode: str | None = _keyword(
        None,
        '`"state"` is one float32 Box of the state keys, joined in order. `"dict"` is one flat '
        "Dict, in whose keys a dot becomes an underscore. With images, it is the default. "
        '`"sensors"` is that Dict with only what a real robot would sense.',
        read=_one_of("state", "dict", "sensors"),
        for_gymnasium=True,
    )
    cameras: Any = _keyword(
        None,
        "`{name: (height, width)}` adds those images to the observation. A dict in place of the "
        "size asks for depth, segmentation or calibration, or places a new camera.",
        for_factory=True,
    )
    renderer: str | None = _keyword(
        None, 'For MuJoCo tasks on our engine: `"batch"`, `"opengl"` or `"warp"`.', for_factory=True
    )
    render_mode: str | None = _keyword(
        None,
        '`"rgb_array"` makes `render()` return frames, and `"human"` opens a window.',
        read=_one_of("human", "rgb_array"),
        for_gymnasium=True,
        changes_results=False,
    )
    autoreset_mode: str | None = _keyword(
        None,
        'For a vector env: `"NextStep"` (the default), `"SameStep"` or `"Disabled"`.',
        read=_one_of(*(mode.value for mode in AutoresetMode)),
        for_gymnasium=True,
        changes_results=False,
    )
    reward_info: bool | None = _keyword(
        None,
        "For tasks on our engine: add what each reward term paid to `info`, as `reward/<term>`.",
        for_factory=True,
        changes_results=False,
    )
    backend: str | None = _keyword(
        None, 'For MuJoCo tasks on our engine: `"cpu"` (the default) or `"warp"`.', for_factory=True
    )
    threads: int | None = _keyword(
        None,
        "For tasks on our engine: physics threads. By default, one for each core.",
        for_factory=True,
        changes_results=False,
    )

    @classmethod
    def parse(cls, entry: Entry, keywords: Mapping[str, Any]) -> Self:
        """Sort `keywords`, over the entry's own. One that the factory names is the factory's."""
        given = {**entry.keywords, **keywords}
        # A factory that was registered by name and runs elsewhere might not survive an import here.
        name = entry.factory if isinstance(entry.factory, str) else entry.name
        stays_unloaded = name != entry.name and not name.startswith("hylo_envs.")
        is_known = bool(given) and not (stays_unloaded and given.keys() & _SEND_IT_ELSEWHERE)
        named = entry.parameters() if is_known else {}
        declared: dict[str, Any] = {}
        place: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for name, value in given.items():
            keyword = KEYWORDS.get(name)
            is_shared = name == "terminate_on_success" or (keyword and keyword.for_factory)
            if keyword is None or (name in named and not is_shared):
                own[name] = value
            elif value is not None:
                into = place if name in Placement.model_fields else declared
                into[name] = keyword.read(name, value)
        if (
            is_known
            and entry.load()
            and not any(each.kind == each.VAR_KEYWORD for each in named.values())
        ):
            for name in own.keys() - named.keys():
                raise ConfigError(unknown("keyword", name, dict.fromkeys([*named, *KEYWORDS])))
        try:
            return cls(entry, own, Placement(**place), **declared)
        except ValidationError as error:
            raise ConfigError(f"{field_problems(error)}.") from None  # its text shows the token

    def open(self, batch_size: int) -> Episodes:
        """Return the batch that every interface steps, here or wherever the placement says."""
        factory, placement = self.entry.factory, self.placement
        if factory == NO_FACTORY and not placement.names_a_server:
            raise ConfigError("Name an environment, or a server with url or command.")
        slots = check_count("batch_size", batch_size, MAX_BATCH_SIZE)
        arguments = factory, slots, self.factory_keywords()
        if placement.is_elsewhere:
            from hylo_core.remote.pool import open_pool  # slow to import

            build = functools.partial(open_pool, *arguments, placement)
        else:
            build = functools.partial(open_simulator, *arguments)
        batch = Episodes(build(), build)
        if placement.names_a_server:  # it runs what it was launched with, whatever we asked for
            served, wanted = batch.spec().name, getattr(self.entry.load(), "name", None)
            if isinstance(wanted, str) and wanted != served:
                batch.close()
                raise ConfigError(f"You asked for {wanted}, and this server has {served}.")
        batch.ending = EndingRule(self.terminate_on_success)
        batch.limit_steps(self.max_episode_steps)
        return batch

    def tasks(self, batch: Episodes | None = None) -> tuple[TaskSpec, ...]:
        """Return the env's tasks. Pass an open `batch` if you have one, to save opening another."""
        place = self.placement
        if batch is not None:
            tasks = batch.simulator.listed_tasks() or list_tasks(self.entry.load())
        elif (
            place.interpreter or place.names_a_server or hasattr(self.entry.load(), "listed_tasks")
        ):
            with contextlib.closing(self.open(1)) as opened:
                return self.tasks(opened)
        else:
            tasks = list_tasks(self.entry.factory)
        return tuple(self._with_ids_horizon(task, tasks) for task in tasks)

    def chosen_task(self, tasks: tuple[TaskSpec, ...]) -> TaskSpec:
        """Return the task that the keyword `task` names among `tasks`, or else the id's."""
        if self.task is not None:
            return choose_task(tasks, self.task)
        return self._with_ids_horizon(choose_task(tasks, self.entry.task), tasks)

    def changed_params(self) -> dict[str, Any]:
        """Return what the keywords change in the params of every task."""
        weights = {"reward_weights": self.reward_weights} if self.reward_weights else {}
        return merge_params(self.params or {}, weights)

    def _with_ids_horizon(self, task: TaskSpec, tasks: tuple[TaskSpec, ...]) -> TaskSpec:
        if self.entry.horizon and task == choose_task(tasks, self.entry.task):
            return task.model_copy(update={"max_steps": self.entry.horizon})
        return task

    def identity(self) -> dict[str, Any]:
        """Return, as JSON, every keyword that can change a result."""
        deciding = {
            name: value
            for name, value in self.keywords().items()
            if name in self.own_keywords or KEYWORDS[name].changes_results
        }
        return json.loads(json.dumps(deciding, default=_name_of))

    def keywords(self) -> dict[str, Any]:
        """Return the keywords that would give this config again, without its placement."""
        return self._set_where(lambda keyword: True) | dict(self.own_keywords)

    def factory_keywords(self) -> dict[str, Any]:
        return self._set_where(lambda keyword: keyword.for_factory) | dict(self.own_keywords)

    def _set_where(self, is_wanted: Callable[[Keyword], bool]) -> dict[str, Any]:
        return {
            each.name: value
            for each in dataclasses.fields(self)
            if each.metadata and is_wanted(each.metadata["keyword"])
            if (value := getattr(self, each.name)) is not each.default
        }

    def refuse(self, why: str, *names: str) -> None:
        """Refuse those of `names` that the user gave. A default that was registered may stay."""
        for name in self._set_where(lambda keyword: True).keys() & names:
            if self.entry.keywords.get(name) != getattr(self, name):
                raise ConfigError(f"{why}, so it takes no {name}.")

    def refuse_gymnasium_keywords(self, who: str, but: Collection[str] = ()) -> None:
        names = [name for name, each in KEYWORDS.items() if each.for_gymnasium and name not in but]
        self.refuse(f"{who} uses the native protocol, and not Gymnasium's", *names)

    def with_reward_terms(self) -> EnvConfig:
        """Return a config whose `info` has what each reward term paid, if the env can tell."""
        can_tell = "reward_info" in offered_keywords(self.entry.load())
        return copy.replace(self, reward_info=True) if can_tell else self

    @property
    def usual_slots(self) -> int:
        """How many slots suit this env: a kitchen takes far more memory than a planar arm."""
        return self.entry.recipe.get("slots", DEFAULT_SLOTS)


KEYWORDS: dict[str, Keyword] = {
    **{f.name: f.metadata["keyword"] for f in dataclasses.fields(EnvConfig) if f.metadata},
    **{
        name: Keyword(each.description or "", changes_results=False)
        for name, each in Placement.model_fields.items()
    },
}


def _name_of(value: Any) -> Any:
    """Stand in for a keyword that isn't JSON."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return getattr(value, "__name__", type(value).__name__)
