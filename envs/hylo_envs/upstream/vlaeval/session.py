"""One run of vla-eval in a process of its own, and our end of its WebSocket."""

from __future__ import annotations

import contextlib
import inspect
import json
import queue
import secrets
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from hylo_core import EnvironmentFault

_POLL, _GRACE = 0.1, 3.0  # s


class Session:
    def __init__(self, settings: dict[str, Any]) -> None:
        from vla_eval.protocol import messages
        from websockets.sync.server import serve

        self._messages, self._seq = messages, 0
        self._connections: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._connection: Any = None
        self._closed, self._secret = threading.Event(), f"/{secrets.token_hex(16)}"
        # A benchmark that is busy answers no pings. Older websockets send none.
        no_pings = (
            {"ping_interval": None}
            if "ping_interval" in inspect.signature(serve).parameters
            else {}
        )
        self._server = serve(
            self._hold, "127.0.0.1", 0, max_size=None, compression=None, **no_pings
        )
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self._folder = tempfile.TemporaryDirectory()
        url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}{self._secret}"
        settings = {**settings, "url": url, "folder": self._folder.name, "path": [*sys.path, "."]}
        script = str(Path(__file__).with_name("harness.py"))
        self.process = subprocess.Popen(
            [sys.executable, script, json.dumps(settings)], stdin=subprocess.DEVNULL, stdout=2
        )

    def _hold(self, connection: Any) -> None:
        if connection.request.path == self._secret:  # not another user of this machine
            self._connections.put(connection)
            self._closed.wait()

    def receive(self) -> tuple[str, dict[str, Any]]:
        """Return the next message's type and payload. The type is "finished" once it has exited."""
        from websockets.exceptions import ConnectionClosed

        while True:
            try:
                self._connection = self._connection or self._connections.get(timeout=_POLL)
                message = self._messages.unpack_message(self._connection.recv(_POLL))
            except (queue.Empty, TimeoutError, ConnectionClosed) as error:
                if isinstance(error, ConnectionClosed):
                    self._connection = None
                if (code := self.process.poll()) == 0:
                    return "finished", {}
                if code is not None:
                    raise EnvironmentFault(
                        f"vla-eval ended with exit code {code}. Any report of its own is above."
                    ) from None
                continue
            self._seq = message.seq
            if message.type.value != "hello":
                return message.type.value, message.payload
            self.send("hello", self._messages.make_hello_payload(model_server="hylo-gym"))

    def send(self, kind: str, payload: dict[str, Any]) -> None:
        """A lost connection shows in the next `receive`."""
        from websockets.exceptions import ConnectionClosed

        message = self._messages.Message(self._messages.MessageType(kind), payload, self._seq)
        with contextlib.suppress(ConnectionClosed):
            if self._connection:
                self._connection.send(self._messages.pack_message(message))

    def close(self, may_finish: bool) -> None:
        if may_finish:  # and write its results
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE)
        self.process.kill()
        self.process.wait()
        self._closed.set()
        self._server.shutdown()
        self._folder.cleanup()
