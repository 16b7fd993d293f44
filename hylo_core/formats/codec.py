"""Trees of JSON values, arrays and bytes as a binary frame, which is never a pickle.

A frame is the length of a JSON header (4 bytes, little-endian), the header, and then the raw
buffers that the header points into.
"""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from hylo_core.protocol.json_form import plain_value, read_array

MAX_JSON_BYTES = 2**25  # from a stranger: parsed, JSON takes up to 30 times its size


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
        return plain_value(value)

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
            return read_array(node, take(node["__nd__"]))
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
