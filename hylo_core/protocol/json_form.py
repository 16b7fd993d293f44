"""Arrays and bytes inside JSON, as version 0.1 of the protocol writes them: in base64."""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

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
        return read_array(tree, _from_base64(tree.get("b64")))
    if "__bytes__" in tree:
        return _from_base64(tree["__bytes__"])
    return {key: from_json(value) for key, value in tree.items()}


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
    return plain_value(value)


def plain_value(value: Any) -> Any:
    if isinstance(value, (np.generic, np.ndarray)) and value.dtype.kind in "biufUO":
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{value!r:.60} is not a JSON value, bytes or a numeric array")


def read_array(node: Mapping[str, Any], data: bytes | memoryview) -> np.ndarray:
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
