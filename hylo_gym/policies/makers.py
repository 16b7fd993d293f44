"""Wrappers and callbacks as a run stores them: a name to import, and keywords."""

import functools
import json
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from hylo_core import ConfigError
from hylo_core.batch.factories import load
from hylo_core.server.launch import reference_to
from hylo_wrappers.base import Wrapper


class Maker(BaseModel):
    name: str  # "module:attr" or "file.py:attr"
    keywords: dict[str, Any] = {}

    @classmethod
    def of(cls, maker: Any) -> Maker:
        """Take such a name, a class or function, or a `functools.partial` of one."""
        function, keywords = getattr(maker, "func", maker), getattr(maker, "keywords", {})
        try:
            if getattr(maker, "args", ()):
                raise TypeError("it has arguments that aren't keywords")
            name, keywords = reference_to(function), json.loads(json.dumps(keywords))
        except (ConfigError, TypeError) as error:
            raise ConfigError(
                f"A run can't remember {maker!r:.80}. Give a class or a function from the top "
                "level of a file, or a functools.partial of one with JSON keywords."
            ) from error
        if name.startswith("hylo_wrappers.") and issubclass(load(name), Wrapper):
            name = f"hylo_gym.wrappers:{name.partition(':')[2]}"  # the name that will stay
        return cls(name=name, keywords=keywords)

    def load(self) -> Callable[..., Any]:
        return functools.partial(load(self.name), **self.keywords)
