"""Finds the line of the author's own code behind a failure."""

from __future__ import annotations

import contextlib
import inspect
import linecache
import random
import re
import site
import sys
import sysconfig
import traceback
from pathlib import Path
from types import FrameType
from typing import Any, Callable

import numpy as np

_NOT_THE_AUTHORS = (
    "<",  # code that has no file
    str(Path(__file__).parents[1]),
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
)
_READERS = ("observe", "evaluate", "reward", "privileged_state", "render")
_UNSEEDED = re.compile(r"(default_rng|RandomState|\bRandom)\(\)|\btime\.time\(")


def _is_authors(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    is_ours = package in ("hylo_envs", "hylo_wrappers", "hylo_gym")
    return not (is_ours or frame.f_code.co_filename.startswith(_NOT_THE_AUTHORS))


def _place(frame: FrameType, line: int) -> str:
    return f"{frame.f_code.co_filename}:{line}, in {frame.f_code.co_name}"


def where_raised(error: BaseException, factory: Any) -> str:
    """Return the author's last line on the way to `error`, or else where `factory` begins."""
    places = list(traceback.walk_tb(error.__traceback__))
    authors = [each for each in places if _is_authors(each[0])]
    if not authors:
        with contextlib.suppress(OSError, TypeError):  # it has no source
            line = inspect.getsourcelines(factory)[1]
            return f"{inspect.getfile(factory)}:{line}, in {factory.__name__}"
    return _place(*(authors or places)[-1])


def where_not_finite(play: Callable[[], object], owner: Any, method: str) -> str:
    """Return the line at which `play` first makes a NaN, or else where `owner.method` begins."""
    try:
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            play()
    except FloatingPointError as error:
        return where_raised(error, owner)
    function: Any = getattr(owner, method, None)
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f"{code.co_filename}:{code.co_firstlineno}, in {method}" if code else ""


def find_impurity(play: Callable[[], object]) -> str:
    """Run `play` line by line, and describe the likeliest line to make two runs differ."""
    suspects: dict[int, str] = {}  # by how sure they are

    def enter(frame: FrameType, *_: Any) -> Any:
        return _LineWatch(frame, suspects) if _is_authors(frame) else None

    if sys.gettrace() is None:  # or a debugger has it
        sys.settrace(enter)
        try:
            with contextlib.suppress(Exception):
                play()
        finally:
            sys.settrace(None)
    return suspects[min(suspects)] if suspects else ""


def find_change_by_reading(task: Any) -> str:
    """Describe the line at which a Task changes when one instant is observed a second time."""

    def read() -> None:
        task.evaluate(task.observe())

    return find_impurity(read) if hasattr(task, "slot_arrays") else ""


class _LineWatch:
    """Compares the global generators and the task's state before and after each line of a call."""

    def __init__(self, frame: FrameType, suspects: dict[int, str]) -> None:
        owner = frame.f_locals.get("self")
        self._task = owner if hasattr(owner, "slot_arrays") else None
        self._suspects, self._line = suspects, frame.f_lineno
        self._before = _generators(), self._arrays(), self._attributes()

    def __call__(self, frame: FrameType, *_: Any) -> _LineWatch:
        after = _generators(), self._arrays(), self._attributes()
        place, method = _place(frame, self._line), frame.f_code.co_name
        text = linecache.getline(frame.f_code.co_filename, self._line)
        if after[0] != self._before[0] or _UNSEEDED.search(text):
            way = "`random` in start, or self.noise(name)" if self._task else "task.seed"
            self._suspect(0, f"{place}, draws numbers that the episode's seed doesn't decide", way)
        for name in _changed(self._before[1], after[1]) if method in _READERS else ():
            self._suspect(1, f"{place}, changes {name!r}", "act or after_physics to change it")
        for name in _changed(self._before[2], after[2]) if method != "setup" else ():
            self._suspect(2, f"{place}, keeps state in self.{name}", "a self.array for that")
        self._before, self._line = after, frame.f_lineno
        return self

    def _suspect(self, rank: int, what: str, remedy: str) -> None:
        self._suspects.setdefault(rank, f"{what}. Use {remedy}.")

    def _arrays(self) -> dict[str, bytes]:
        arrays = dict(getattr(self._task, "slot_arrays", {}))
        physics = getattr(self._task, "physics", None)
        arrays.update(physics.named_arrays() if physics else {})
        return {name: values.tobytes() for name, values in arrays.items()}

    def _attributes(self) -> dict[str, bytes]:
        """Return the numbers and arrays that the engine doesn't know of. A view is no state."""
        known = list(map(id, getattr(self._task, "slot_arrays", {}).values()))
        return {
            name: np.asarray(value).tobytes()
            for name, value in getattr(self._task, "__dict__", {}).items()
            if isinstance(value, (int, float))
            or (isinstance(value, np.ndarray) and value.base is None and id(value) not in known)
        }


def _generators() -> Any:
    _, key, *rest = np.random.get_state()
    return key.tobytes(), rest, random.getstate()


def _changed(before: dict[str, bytes], after: dict[str, bytes]) -> list[str]:
    return [name for name in after if before.get(name) != after[name]]
