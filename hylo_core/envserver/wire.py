"""The protocol's name, its extensions and its limits."""

from __future__ import annotations

import json
from typing import Any, Dict, Union

PROTOCOL = "hylo.envserver/v0.1"
EXTENSIONS = ("tasks", "details", "snapshot", "render", "batch", "binary")
HELLO = json.dumps({"hello": PROTOCOL, "extensions": EXTENSIONS})
PORT = 8765

MAX_MESSAGE_BYTES = 2**30
MAX_JSON_BYTES = 2**25  # of a request: parsed, JSON takes up to 30 times its size
MAX_NESTING = 32
MAX_SLOTS = 2**16  # on one connection
MAX_CONNECTIONS = 64

Message = Union[str, bytes]  # JSON text, or a binary frame
Fields = Dict[str, Any]  # a request or a reply of the batch extension


def check_json_size(size: int) -> None:
    if size > MAX_JSON_BYTES:
        raise ValueError(f"A request may hold {MAX_JSON_BYTES} bytes of JSON, not {size}.")


def check_nesting(tree: Any) -> None:
    level = [tree]
    for _ in range(MAX_NESTING + 1):
        branches = [node for node in level if isinstance(node, (dict, list))]
        if not branches:
            return
        level = [
            child
            for node in branches
            for child in (node.values() if isinstance(node, dict) else node)
        ]
    raise ValueError(f"A request may nest {MAX_NESTING} levels deep, and this one goes deeper.")


def read_json(text: str) -> Any:
    """Parse JSON from a client, within the limits."""
    check_json_size(len(text))
    tree = json.loads(text)
    check_nesting(tree)
    return tree
