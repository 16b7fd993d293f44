"""What runs on a Ray node: an actor that passes messages to a child server, and its replies back.

Arguments and results are text or bytes. Failures are too, since Ray would pickle an exception.
"""

import contextlib
import hmac
import json
import secrets
import socket
import time
from typing import Any

from hylo_core.protocol.errors import ConfigError, require
from hylo_core.server.child import Child
from hylo_core.server.launch import launch_of
from hylo_core.server.link import LinkError
from hylo_core.server.streams import Reader, write_message
from hylo_core.server.wire import Message

_ACCEPT_TIMEOUT = 1.0  # s: the client has connected before it asks


class HyloWorker:
    """Ray shows this name in its logs and process titles."""

    def __init__(self) -> None:
        self._failure = LinkError("lost its connection")

    def start(self, settings: str) -> str:
        """Start the server from `launch_of`'s arguments, as JSON. Return why not, or ""."""
        try:
            self._child = Child(launch_of(**json.loads(settings)))
        except ConfigError as error:
            return f"On the Ray node {socket.gethostname()}: {error}"
        return ""

    def exchange(self, request: Message) -> Message:
        """Return the reply, or the hello if `request` is "". Return "" if the server has failed."""
        try:
            if request:
                self._child.send(request, None)
            return self._child.receive(None)
        except LinkError as error:
            self._failure = error
            return ""

    def listen(self) -> str:
        """Return the host, port and token for one direct connection."""
        host = require("ray.util", "ray").get_node_ip_address()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, 0), family=family)
        self._token = secrets.token_hex()
        return f"{host} {self._listener.getsockname()[1]} {self._token}"

    def accept(self) -> str:
        """Keep the connection that sent the token, and stop listening. Return "" if none did."""
        token, deadline = self._token.encode(), time.monotonic() + _ACCEPT_TIMEOUT
        with self._listener, contextlib.suppress(OSError):
            while (left := deadline - time.monotonic()) > 0:
                self._listener.settimeout(left)
                connection = self._listener.accept()[0]
                connection.settimeout(left)
                with contextlib.suppress(OSError):
                    if hmac.compare_digest(connection.recv(len(token)), token):
                        self._connection = connection
                        return "accepted"
                connection.close()
        return ""

    def relay(self) -> None:
        """Serve the direct connection, until it or the server ends."""
        connection = self._connection
        connection.settimeout(None)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(EOFError, OSError, ValueError), contextlib.ExitStack() as stack:
            stack.enter_context(connection)
            requests = Reader(stack.enter_context(connection.makefile("rb")))
            replies: Any = stack.enter_context(connection.makefile("wb", buffering=2**16))
            request: Message = ""
            while reply := self.exchange(request):
                write_message(replies, reply.rstrip() if isinstance(reply, str) else reply)
                request = requests.read()

    def close(self) -> str:
        """End the server. Return the summary and stderr of its failure, as JSON."""
        self._child.close()
        return json.dumps([self._failure.summary, self._failure.stderr])
