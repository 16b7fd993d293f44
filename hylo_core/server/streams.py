"""Messages on a byte stream: lines of JSON, and frames after a zero byte and a 4-byte length."""

from __future__ import annotations

import os
import select
import sys
import time
from io import BufferedReader
from typing import IO

from hylo_core.server.wire import MAX_MESSAGE_BYTES, Message

_CHUNK = 2**20
_QUICK = 200e-6  # s


def write_message(stream: IO[bytes], message: Message) -> None:
    if isinstance(message, str):
        stream.write(message.encode() + b"\n")
    else:
        stream.write(b"\0" + len(message).to_bytes(4, "little"))
        stream.write(message)
    stream.flush()


class Reader:
    """Waking from sleep takes longer than a small step, so it stays awake for a quick peer."""

    def __init__(self, stream: BufferedReader, max_line: int = MAX_MESSAGE_BYTES) -> None:
        self._stream, self._max_line = stream, max_line
        self._is_peer_quick = False
        if sys.platform != "win32":
            self._poller = select.poll()
            self._poller.register(stream, select.POLLIN)

    def read(self) -> Message:
        """Return the next message. One refused with `ValueError` has been skipped whole."""
        deadline = time.perf_counter() + _QUICK
        if sys.platform != "win32" and self._is_peer_quick:
            while not self._poller.poll(0) and time.perf_counter() < deadline:
                os.sched_yield()
        first = self._stream.peek(1)[:1]
        self._is_peer_quick = time.perf_counter() < deadline
        if not first:
            raise EOFError
        if first == b"\0":
            return _read_frame(self._stream)
        return _read_line(self._stream, self._max_line)


def _read_frame(stream: BufferedReader) -> bytes:
    prefix = stream.read(5)
    size = int.from_bytes(prefix[1:], "little")
    if size > MAX_MESSAGE_BYTES:
        left = size
        while left and (skipped := len(stream.read(min(left, _CHUNK)))):
            left -= skipped
        raise ValueError(f"A frame may hold {MAX_MESSAGE_BYTES} bytes, not {size}.")
    frame = stream.read(size)
    if len(prefix) + len(frame) < 5 + size:
        raise EOFError
    return frame


def _read_line(stream: BufferedReader, limit: int) -> str:
    line = stream.readline(limit + 1)
    if len(line) > limit and not line.endswith(b"\n"):
        while (rest := stream.readline(_CHUNK)) and not rest.endswith(b"\n"):
            pass
        raise ValueError(f"A line may hold {limit} bytes of JSON, and this one is longer.")
    return line.decode()
