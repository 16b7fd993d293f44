"""The server on standard input and output."""

from __future__ import annotations

import os
import signal
import sys
from io import BufferedReader
from typing import IO

from hylo_core.server.dispatcher import Dispatcher, refusal
from hylo_core.server.streams import Reader, write_message
from hylo_core.server.wire import HELLO, MAX_JSON_BYTES


def claim_streams() -> tuple[BufferedReader, IO[bytes]]:
    """Return stdin and stdout, for the protocol alone. Call it before importing a simulator.

    From now on, for C code and subprocesses too, stdout is stderr and stdin is empty.
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123 - not a path on every platform
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # which is not buffered, so the last words before a crash arrive
    return requests, replies


def serve(dispatcher: Dispatcher, requests: BufferedReader, replies: IO[bytes]) -> None:
    """Answer requests until `close`, or until the client has gone."""
    reader = Reader(requests, MAX_JSON_BYTES)
    try:
        write_message(replies, HELLO)
        while not dispatcher.is_closed:
            try:
                reply = dispatcher.answer(reader.read())
            except ValueError as error:
                reply = refusal(error)
            write_message(replies, reply)
    except (EOFError, ConnectionError):  # not only a broken pipe: the streams may be sockets
        pass
    except KeyboardInterrupt:
        raise SystemExit(128 + signal.SIGINT) from None
    finally:
        dispatcher.close()
