"""Trees of JSON values, arrays and bytes, as text or as a binary frame. Never pickle.

Text is the v0.1 wire form, with base64 inside. A frame is the length of a JSON header (4 bytes,
little-endian), the header, then the raw buffers that the header points into.
"""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

MAX_JSON_BYTES = 2**25  # from a stranger: parsed, JSON takes up to 30 times its size
_NUMERIC_DTYPE = re.compile(r"[<>|=]?(b1|[iu][1248]|f[248])")


def to_json(tree: Any) -> Any:
    """Return `tree` with its arrays and bytes replaced by their JSON forms."""
    return json.loads(to_text(tree))


def to_text(tree: Any) -> str:
    """Return `to_json(tree)` as one line of text."""
    return json.dumps(tree, default=_inline)


def from_json(tree: Any) -> Any:
    """Undo `to_json`. Whatever is already decoded passes through."""
    if isinstance(tree, list):
        return [from_json(item) for item in tree]
    if not isinstance(tree, Mapping):
        return tree
    if "__nd__" in tree:
        return _array(tree, _from_base64(tree.get("b64")))
    if "__bytes__" in tree:
        return _from_base64(tree["__bytes__"])
    return {key: from_json(value) for key, value in tree.items()}


def pack(tree: Any) -> bytes:
    """Return `tree` as a binary frame."""
    buffers: list[bytes] = []

    def set_aside(value: Any) -> Any:
        if isinstance(value, bytes):
            buffers.append(value)
            return {"__bytes__": len(value)}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            buffers.append(value.tobytes())
            return {"__nd__": value.nbytes, "dtype": value.dtype.str, "shape": value.shape}
        return _plain(value)

    header = json.dumps(tree, default=set_aside, separators=(",", ":")).encode()
    return b"".join([len(header).to_bytes(4, "little"), header, *buffers])


def unpack(frame: bytes, max_header: int = MAX_JSON_BYTES) -> Any:
    """Undo `pack`, or raise `ValueError`. Buffers lie in the order that the header names them."""
    header_end = position = 4 + int.from_bytes(frame[:4], "little")
    if header_end > len(frame):
        raise ValueError("the frame doesn't hold the whole of its header")
    if header_end - 4 > max_header:
        raise ValueError(f"a header may hold {max_header} bytes of JSON, not {header_end - 4}")
    view = memoryview(frame)

    def take(size: Any) -> memoryview:
        nonlocal position
        if type(size) is not int or not 0 <= size <= len(frame) - position:
            raise ValueError(f"the frame doesn't hold the {size!r:.60} bytes that its header names")
        position += size
        return view[position - size : position]

    def fetch(node: dict[str, Any]) -> Any:
        if "__nd__" in node:
            return _array(node, take(node["__nd__"]))
        return bytes(take(node["__bytes__"])) if "__bytes__" in node else node

    try:
        tree = json.loads(frame[4:header_end], object_hook=fetch)
    except RecursionError:
        raise ValueError("the frame's header nests too deep") from None
    if position != len(frame):
        raise ValueError(
            f"the frame holds {len(frame) - position} bytes more than its header names"
        )
    return tree


def _from_base64(text: Any) -> bytes:
    if not isinstance(text, str):
        raise ValueError(f"expected base64 text, not {text!r:.60}")
    return base64.b64decode(text, validate=True)


def _inline(value: Any) -> Any:
    if isinstance(value, bytes):
        return {"__bytes__": base64.b64encode(value).decode()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        data = base64.b64encode(value.tobytes()).decode()
        return {"__nd__": True, "dtype": value.dtype.str, "shape": value.shape, "b64": data}
    return _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, (np.generic, np.ndarray)) and value.dtype.kind in "biufUO":
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{value!r:.60} is not a JSON value, bytes or a numeric array")


def _array(node: Mapping[str, Any], data: bytes | memoryview) -> np.ndarray:
    name, shape = node.get("dtype"), node.get("shape")
    if not isinstance(name, str) or not _NUMERIC_DTYPE.fullmatch(name):
        raise ValueError(f"an array's dtype must be of kind b, i, u or f, not {name!r:.60}")
    dtype = np.dtype(name)
    if not isinstance(shape, list) or len(shape) > 32 or not all(map(_is_length, shape)):
        raise ValueError(f"{shape!r:.60} is not an array's shape")
    if math.prod(shape) * dtype.itemsize != len(data):
        raise ValueError(f"{len(data)} bytes don't fill a {name} array of shape {shape}")
    return np.frombuffer(data, dtype).reshape(shape).copy()


def _is_length(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**31
