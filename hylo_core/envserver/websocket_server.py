"""The server on a WebSocket. It relays each connection to a child server of its own.

So a simulator that crashes, hangs or keeps global state affects one connection, and connections
step at the same time.
"""

from __future__ import annotations

import contextlib
import hmac
import ipaddress
import socket
import ssl
import threading
from http import HTTPStatus
from typing import Any

from hylo_core.envserver.wire import MAX_CONNECTIONS, MAX_MESSAGE_BYTES, PORT, Message
from hylo_core.errors import ConfigError, require
from hylo_core.remote.child import Child
from hylo_core.remote.launch import Launch
from hylo_core.remote.link import LinkError

_INTERNAL_ERROR, _TRY_AGAIN_LATER = 1011, 1013  # close codes
_MAX_REASON_BYTES = 120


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
        listener = socket.create_server(address, family=family)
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
        )

    def serve_forever(self) -> None:
        self._server.serve_forever()

    def close(self) -> None:
        self._server.shutdown()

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
        try:
            with contextlib.suppress(require("websockets", "remote").ConnectionClosed):
                self._relay(connection)
        finally:
            self._vacancies.release()

    def _relay(self, connection: Any) -> None:
        child = Child(self._launch, is_abandoned=lambda: connection.state.name != "OPEN")
        with contextlib.closing(child):
            try:
                connection.send(_as_frame(child.receive(None)))
                for request in connection:
                    child.send(_as_line(request), None)
                    connection.send(_as_frame(child.receive(None)))
            except LinkError as error:  # its stderr has gone to ours, and isn't for clients
                reason = f"its process {error.summary}".encode()[:_MAX_REASON_BYTES]
                connection.close(_INTERNAL_ERROR, reason.decode(errors="ignore"))


def _as_line(message: Message) -> Message:
    """One text frame must stay one line, which must not start like a binary frame."""
    return " " + message.replace("\n", "\r") if isinstance(message, str) else message


def _as_frame(message: Message) -> Message:
    return message.rstrip() if isinstance(message, str) else message
