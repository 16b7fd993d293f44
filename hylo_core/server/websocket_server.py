"""The server on a WebSocket. It relays each connection to a child server of its own.

So a simulator that crashes, hangs or keeps global state affects one connection, and connections
step at the same time.
"""

import contextlib
import hmac
import ipaddress
import json
import socket
import ssl
import threading
from http import HTTPStatus
from typing import Any

from hylo_core.formats import codec
from hylo_core.protocol.errors import ConfigError, require
from hylo_core.server.child import Child
from hylo_core.server.launch import Launch
from hylo_core.server.link import LinkError
from hylo_core.server.wire import (
    MAX_CONNECTIONS,
    MAX_JSON_BYTES,
    MAX_MESSAGE_BYTES,
    PORT,
    Message,
)

_INTERNAL_ERROR, _TRY_AGAIN_LATER = 1011, 1013  # close codes
_MAX_REASON_BYTES = 120
_CLOSE_TIMEOUT = 1.0  # s
_NO_FIELDS, _NO_RESULT = codec.pack({}), '"ok": true, "result": null}'


class WebSocketServer:
    """Listens from the start. `serve_forever` answers, until `close` on another thread."""

    def __init__(
        self,
        launch: Launch,
        host: str = "127.0.0.1",
        port: int = PORT,
        *,
        token: str | None = None,
        tls: ssl.SSLContext | None = None,
        max_connections: int = MAX_CONNECTIONS,
    ) -> None:
        websockets = require("websockets.sync.server", "remote")
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not token and not ipaddress.ip_address(address[0]).is_loopback:
            raise ConfigError(
                f"Other machines could reach {host}, so it needs a token. Put a secret in an "
                "environment variable, and name that with --token-env."
            )
        self._launch, self._token = launch, token
        self._vacancies = threading.Semaphore(max_connections)
        self._full = f"This server is at its limit of {max_connections} connections."
        self._connections: set[Any] = set()
        self._has_served = threading.Lock()
        listener = self._listener = socket.create_server(address, family=family)
        name = f"[{host}]" if ":" in host else host
        self.url = f"{'wss' if tls else 'ws'}://{name}:{listener.getsockname()[1]}"
        self._server = websockets.serve(
            self._connect,
            sock=listener,
            ssl=tls,
            origins=[None],  # a browser always names the page's origin
            process_request=self._screen,
            compression=None,
            max_size=MAX_MESSAGE_BYTES,
            max_queue=1,
            close_timeout=_CLOSE_TIMEOUT,
        )

    def serve_forever(self) -> None:
        if self._has_served.acquire(blocking=False):
            self._server.serve_forever()

    def close(self) -> None:
        """End every connection and its child."""
        self._listener.close()
        self.serve_forever()  # returns at once: `shutdown` would wait for it to have run
        impatience = threading.Timer(2 * _CLOSE_TIMEOUT, self._cut_connections)
        impatience.start()
        try:
            self._server.shutdown()
        finally:
            impatience.cancel()

    def _cut_connections(self) -> None:
        """A reply to a client that has stopped reading blocks even the closing handshake."""
        for connection in self._connections.copy():
            with contextlib.suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)

    def _screen(self, connection: Any, request: Any) -> Any:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "ok\n")
        given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._token and not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "The token is wrong or missing.\n")
        return None

    def _connect(self, connection: Any) -> None:
        if not self._vacancies.acquire(timeout=1):  # one that has just closed may still hold it
            connection.close(_TRY_AGAIN_LATER, self._full)
            return
        self._connections.add(connection)
        try:
            with contextlib.suppress(require("websockets", "remote").ConnectionClosed):
                self._relay(connection)
        finally:
            self._connections.discard(connection)
            self._vacancies.release()

    def _relay(self, connection: Any) -> None:
        child = Child(self._launch, is_abandoned=lambda: connection.state.name != "OPEN")
        with contextlib.closing(child):
            try:
                connection.send(_as_frame(child.receive(None)))
                for request in connection:
                    child.send(_as_line(request), None)
                    reply = _as_frame(child.receive(None))
                    connection.send(reply)
                    if _has_closed(request, reply):
                        return
            except LinkError as error:  # its stderr has gone to ours, and isn't for clients
                reason = f"its process {error.summary}".encode()[:_MAX_REASON_BYTES]
                connection.close(_INTERNAL_ERROR, reason.decode(errors="ignore"))


def _as_line(message: Message) -> Message:
    """One text frame must stay one line, which must not start like a binary frame."""
    if isinstance(message, bytes):
        return message
    # The child refuses a line that is too long without the rest. JSON allows \1 no more than \0.
    return message[: MAX_JSON_BYTES + 1].replace("\n", "\r").replace("\0", "\1")


def _has_closed(request: Any, reply: Message) -> bool:
    """Only a request that succeeded with nothing to say is parsed here, so never a step."""
    if isinstance(reply, str):
        return reply.endswith(_NO_RESULT) and json.loads(request)["method"] == "close"
    return reply == _NO_FIELDS and codec.unpack(request)["method"] == "close"


def _as_frame(message: Message) -> Message:
    return message.rstrip() if isinstance(message, str) else message
