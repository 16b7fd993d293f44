"""Answers one connection's messages, whatever the transport. Every message gets one reply."""

from __future__ import annotations

import json
import traceback
from collections.abc import Mapping
from typing import Any, Callable

from hylo_core.batch.checks import MAX_BATCH_SIZE, MAX_IMAGE_SIDE, check_count
from hylo_core.batch.endings import EndingRule
from hylo_core.batch.episodes import Episodes
from hylo_core.batch.factories import Factory, list_tasks, load, open_simulator
from hylo_core.batch.single import SingleEnvironment
from hylo_core.batch.trust import offered_keywords
from hylo_core.formats import codec
from hylo_core.protocol import json_form
from hylo_core.protocol.contracts import TaskSpec
from hylo_core.protocol.errors import ConfigError, unknown
from hylo_core.server import batch_methods, frames, single_methods
from hylo_core.server.arguments import check_arguments
from hylo_core.server.guard import Guard
from hylo_core.server.wire import (
    MAX_ERROR_CHARACTERS,
    MAX_SLOTS,
    Fields,
    Message,
    check_nesting,
    read_json,
)

_OWN_METHODS = ("open", "tasks", "close")


class Dispatcher:
    """Serves one factory. `is_private` says that the client launched it, so chose the factory."""

    def __init__(
        self, factory: Factory, keywords: Mapping[str, Any], *, is_private: bool = False
    ) -> None:
        self.is_closed = False
        self._factory, self._keywords, self._is_private = factory, dict(keywords), is_private
        self._ending = EndingRule(self._keywords.pop("terminate_on_success", True))
        self._guard: Guard | None = None
        self._tasks: tuple[TaskSpec, ...] = ()
        self._methods: dict[str, Callable[..., Any]] = {}

    def answer(self, message: Message) -> Message:
        if isinstance(message, str):
            return self._answer_text(message)
        try:
            fields = frames.unpack(message, is_request=True)
            name = fields.pop("method", None)
            if name in single_methods.METHODS or name == "tasks":
                raise ConfigError(f"{name} takes JSON text, not a binary frame.")
            return frames.pack(self._method(name)(**fields) or {})
        except Exception as error:
            report = {"type": type(error).__name__, "traceback": _clip(traceback.format_exc())}
            return codec.pack({"error": _clip(str(error)), **report})

    def _answer_text(self, text: str) -> str:
        number = None
        try:
            request = read_json(text)
            if not isinstance(request, dict):
                raise ConfigError('A request is an object with "id", "method" and "args".')
            check_nesting(request.get("id"))  # first, so that other refusals can carry it
            number = request.get("id")
            check_nesting(request)
            arguments = {} if request.get("args") is None else json_form.from_json(request["args"])
            if not isinstance(arguments, dict):
                raise ConfigError('"args" must be an object.')
            check_arguments(arguments)
            result = self._method(request.get("method"))(**arguments)
            return json_form.to_text({"id": number, "ok": True, "result": result})
        except Exception as error:
            return refusal(error, number)

    def _method(self, name: Any) -> Callable[..., Any]:
        if isinstance(name, str) and name in self._methods:
            return self._methods[name]
        if name in _OWN_METHODS:
            return getattr(self, name)
        known = (*single_methods.METHODS, *_OWN_METHODS, *batch_methods.METHODS)
        if name not in known:
            raise ConfigError(unknown("method", f"{name!s:.80}", known))
        if self._guard:
            raise ConfigError(f"{name} is for one environment, and this connection has a batch.")
        self.open()
        return self._methods[name]

    def open(self, batch_size: Any = 1, keywords: Any = None) -> Fields:
        """Make this connection's environment, in place of any earlier one."""
        limit = MAX_BATCH_SIZE if self._is_private else MAX_SLOTS
        batch_size = check_count("batch_size", batch_size, limit)
        factory = load(self._factory)
        simulator = open_simulator(factory, batch_size, self._with_keywords(keywords))
        try:
            tasks = simulator.listed_tasks() or list_tasks(factory)
            is_safe = self._is_private or getattr(factory, "snapshots_are_data", False)
            guard = Guard(simulator, tasks, takes_any_state=is_safe)
        except BaseException:
            simulator.close()
            raise
        self._close_environment()
        self._guard, self._tasks, batch = guard, tasks, batch_methods.BatchMethods(guard)
        self._methods = {name: getattr(batch, name) for name in batch_methods.METHODS}
        if batch_size == 1:
            episodes = Episodes(guard)
            episodes.ending, episodes.opens_files = self._ending, False
            single = single_methods.SingleMethods(SingleEnvironment(episodes))
            self._methods.update({name: getattr(single, name) for name in single_methods.METHODS})
        return batch.describe(tasks)

    def _with_keywords(self, asked: Any) -> dict[str, Any]:
        """Any keyword might name a file, so a client sets only those that the factory offers."""
        if not (asked is None or isinstance(asked, dict)):
            raise ConfigError("keywords must be an object.")
        offered, keywords = offered_keywords(load(self._factory)), {**self._keywords}
        for name, value in (asked or {}).items():
            if name in offered or (name == "cameras" and _are_sizes(value)):
                keywords[name] = value
            elif (name, value) in self._keywords.items():
                continue
            elif name == "cameras":
                raise ConfigError(f"cameras must map names to (height, width), not {value!r:.80}.")
            else:
                raise ConfigError(
                    f"This server lets clients set {', '.join(('cameras', *offered))}, and not "
                    f"{name!r:.80}. Give it to the server, with hylo-gym serve --keywords."
                )
        return keywords

    def tasks(self) -> list[Any]:
        if not self._guard:
            self.open()  # since keywords may change the tasks
        return [task.model_dump(mode="json") for task in self._tasks]

    def close(self) -> None:
        self.is_closed = True
        self._close_environment()

    def _close_environment(self) -> None:
        guard, self._guard, self._methods = self._guard, None, {}
        if guard:
            guard.close()


def refusal(error: Exception, number: Any = None) -> str:
    """Return the reply to the request `number`, for the exception that is being handled."""
    if isinstance(error, UnicodeError):  # its repr holds the whole message
        text = f"{type(error).__name__}({str(error)!r})"
    else:
        text = repr(error)
    trace = _clip(traceback.format_exc())
    return json.dumps({"id": number, "ok": False, "error": _clip(text), "traceback": trace})


def _clip(text: str) -> str:
    """An error may quote all that the client sent."""
    half = (MAX_ERROR_CHARACTERS - 3) // 2
    return text if len(text) <= MAX_ERROR_CHARACTERS else f"{text[:half]} … {text[-half:]}"


def _are_sizes(cameras: Any) -> bool:
    """Another author's `cameras` keyword might take a path too."""
    return cameras is None or (
        isinstance(cameras, dict)
        and all(isinstance(size, list) and len(size) == 2 for size in cameras.values())
        and all(
            check_count("A camera's height and width", side, MAX_IMAGE_SIDE)
            for size in cameras.values()
            for side in size
        )
    )
