"""The protocol's name, its extensions and its limits."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, Dict, Union

from hylo_core.formats import codec

PROTOCOL = "hylo.envserver/v0.1"
EXTENSIONS = ("tasks", "details", "snapshot", "render", "batch", "binary")
HELLO = json.dumps({"hello": PROTOCOL, "extensions": EXTENSIONS})
PORT = 8765
LOADING = "HYLO_GYM_LOADING_FACTORY"  # a variable that is set while a server imports its factory

MAX_MESSAGE_BYTES = 2**30
MAX_JSON_BYTES = codec.MAX_JSON_BYTES  # of a request
MAX_NESTING = 32
MAX_SLOTS = 2**16  # on one connection
MAX_CONNECTIONS = 64
MAX_ERROR_CHARACTERS = 2**14  # of an error's text, and of its traceback

Message = Union[str, bytes]  # JSON text, or a binary frame
Fields = Dict[str, Any]  # a request or a reply of the batch extension

_TOO_DEEP = f"A request may nest {MAX_NESTING} levels deep, and this one goes deeper."


def levels(tree: Any) -> Iterator[list[Any]]:
    """Yield the nodes at each depth of `tree`, and refuse one that nests too deep."""
    level = [tree]
    for _ in range(MAX_NESTING + 1):
        yield level
        branches = [node for node in level if isinstance(node, (dict, list))]
        if not branches:
            return
        level = [
            child
            for node in branches
            for child in (node.values() if isinstance(node, dict) else node)
        ]
    raise ValueError(_TOO_DEEP)


def check_nesting(tree: Any) -> None:
    for _ in levels(tree):
        pass


def read_json(text: str) -> Any:
    """Parse JSON from a client, if it isn't too long. `check_nesting` is the caller's to do."""
    if len(text) > MAX_JSON_BYTES + text.endswith("\n"):
        raise ValueError(f"A request may hold {MAX_JSON_BYTES} bytes of JSON, not {len(text)}.")
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
