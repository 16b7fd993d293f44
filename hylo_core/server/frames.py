"""`codec.pack` and `unpack` for messages, made quick by remembering their headers.

Step after step, messages differ only in the contents of their arrays. Writing and parsing the
same JSON header each time would cost more than the physics of a small model.
"""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from hylo_core.formats import codec
from hylo_core.server.arguments import check_arguments
from hylo_core.server.wire import MAX_JSON_BYTES, MAX_MESSAGE_BYTES, Fields, check_nesting

_CONSTANTS = (str, bool, type(None))  # not numbers: as keys, 1, 1.0 and True are the same
_MAX_REMEMBERED, _MAX_REMEMBERED_BYTES = 1024, 8192

_headers: dict[tuple[Any, ...], bytes] = {}
# A header's constants, each array's name, shape, dtype and offset, and the frame's length.
# A remembered request has passed its checks, and a reply has had none, so the two are kept apart.
_reply_plans: dict[bytes, tuple[Fields, list[tuple[str, Any, Any, int]], int]] = {}
_request_plans = _reply_plans.copy()


def pack(fields: Fields) -> bytes:
    form: list[Any] = []
    buffers = []
    for name, value in fields.items():
        if type(value) is np.ndarray and not value.dtype.hasobject:
            form.append((name, value.dtype, value.shape))
            buffers.append(value.tobytes())
        elif type(value) in _CONSTANTS:
            form.append((name, value))
        else:
            return codec.pack(fields)
    header = _headers.get(tuple(form))
    if header:
        return b"".join([header, *buffers])
    frame = codec.pack(fields)
    if len(frame) == _header_end(frame) + sum(map(len, buffers)):  # not so with an array of text
        _remember(_headers, tuple(form), frame[: _header_end(frame)], _header_end(frame))
    return frame


def unpack(frame: bytes, *, is_request: bool = False) -> Fields:
    end = _header_end(frame)
    plans = _request_plans if is_request else _reply_plans
    plan = plans.get(frame[:end]) if end <= _MAX_REMEMBERED_BYTES else None
    if plan is None or plan[2] != len(frame):
        return _unpack_and_plan(frame, end, is_request)
    fields = plan[0].copy()
    for name, shape, dtype, offset in plan[1]:
        # A copy, or a reward that the caller keeps would keep the images beside it too.
        fields[name] = np.ndarray(shape, dtype, frame, offset).copy()
    return fields


def _unpack_and_plan(frame: bytes, end: int, is_request: bool) -> Fields:
    fields = codec.unpack(frame, MAX_JSON_BYTES if is_request else MAX_MESSAGE_BYTES)
    if not isinstance(fields, dict):
        raise ValueError("A frame's header must be a JSON object.")
    if is_request:
        check_nesting(fields)
        check_arguments(fields)
    arrays, offset = [], end
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            arrays.append((name, value.shape, value.dtype, offset))
            offset += value.nbytes
        elif type(value) not in _CONSTANTS:
            return fields
    # With a name that is given twice, the arrays may lie in another order than the fields.
    if end <= _MAX_REMEMBERED_BYTES and json.loads(frame[4:end], object_pairs_hook=len) == len(
        fields
    ):
        constants = {k: None if isinstance(v, np.ndarray) else v for k, v in fields.items()}
        plans = _request_plans if is_request else _reply_plans
        _remember(plans, frame[:end], (constants, arrays, offset), end)
    return fields


def _header_end(frame: bytes) -> int:
    return 4 + int.from_bytes(frame[:4], "little")


def _remember(memory: dict[Any, Any], key: Any, value: Any, size: int) -> None:
    if size <= _MAX_REMEMBERED_BYTES:
        if len(memory) >= _MAX_REMEMBERED:
            memory.clear()
        memory[key] = value
