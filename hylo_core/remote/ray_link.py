"""A link to a server in a Ray actor.

An actor call takes longer than a step of hundreds of slots. So messages go over a socket straight
to the actor where that is possible, and in actor calls where it isn't.
"""

import contextlib
import io
import json
import os
import socket
from collections.abc import Callable
from typing import Any

from hylo_core.protocol.errors import ConfigError, require
from hylo_core.remote.ray_resources import Actors
from hylo_core.server.link import LinkError
from hylo_core.server.streams import Reader, write_message
from hylo_core.server.wire import Message

_PERIOD = 0.25  # s of silence, between two checks on the actor
_CONNECT_TIMEOUT, _GRACE = 1.0, 10.0  # s


class RayLink:
    """`settings` are for `HyloWorker.start`. It doesn't wait, so a pool's actors start together."""

    def __init__(self, actors: Actors, settings: str, use_socket: bool) -> None:
        self._ray, self._actors = require("ray", "ray"), actors
        self._actor = actors.start_one()
        self._pending = self._actor.start.remote(settings)  # the actor's latest call
        self._use_socket = use_socket and _socket_is_safe()
        self._stream: _SocketStream | None = None
        self._has_started, self._is_busy, self._is_closed = False, True, False
        self._timeout = self._waited = 0.0

    def send(self, message: Message, timeout: float) -> None:
        self._is_busy, self._timeout, self._waited = True, timeout, 0.0
        if not self._stream:
            self._call("exchange", message)
            return
        try:
            write_message(self._requests, message)
        except OSError, ValueError:
            raise self._failure() from None

    def receive(self, timeout: float) -> Message:
        self._timeout, self._waited = timeout, 0.0
        if not self._has_started:
            self._start()
        try:
            message = self._replies.read() if self._stream else self._result()
        except EOFError, OSError, ValueError:
            message = ""
        if not message:
            raise self._failure()
        self._is_busy = False
        return message

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        if self._stream:
            self._stream.close()
        try:
            if not self._is_busy:  # let it close its environment
                self._timeout, self._waited = _GRACE, 0.0
                with contextlib.suppress(LinkError):
                    self._ask("close")
        finally:
            with contextlib.suppress(LinkError):
                self._through_ray(lambda: self._ray.kill(self._actor))

    def _start(self) -> None:
        if refusal := self._result():
            raise ConfigError(refusal)
        self._has_started = True
        if connection := self._use_socket and self._connect():
            self._stream = _SocketStream(connection, self._check_relay)
            self._replies = Reader(io.BufferedReader(self._stream))
            self._requests = io.BufferedWriter(self._stream, 2**16)
            self._call("relay")
        else:
            self._call("exchange", "")

    def _connect(self) -> socket.socket | None:
        host, port, token = self._ask("listen").split()
        with contextlib.ExitStack() as on_failure:
            connection = None
            with contextlib.suppress(OSError):  # a firewall, say
                connection = socket.create_connection((host, int(port)), _CONNECT_TIMEOUT)
                on_failure.enter_context(connection).sendall(token.encode())
            if not self._ask("accept"):
                return None
            on_failure.pop_all()
            return connection

    def _ask(self, method: str) -> Any:
        self._call(method)
        return self._result()

    def _call(self, method: str, *arguments: Message) -> None:
        self._pending = self._through_ray(lambda: getattr(self._actor, method).remote(*arguments))

    def _result(self) -> Any:
        while not self._has_finished(_PERIOD):
            if not self._has_started and (shortage := self._actors.shortage()):
                raise LinkError(f"had nowhere to start. {shortage}")
            self._count_silence()
        return self._through_ray(lambda: self._ray.get(self._pending))

    def _has_finished(self, timeout: float) -> bool:
        return bool(self._through_ray(lambda: self._ray.wait([self._pending], timeout=timeout))[0])

    def _check_relay(self) -> None:
        """A machine that vanishes closes no socket, but Ray notices."""
        if self._has_finished(0):
            raise EOFError
        self._count_silence()

    def _count_silence(self) -> None:
        self._waited += _PERIOD  # not by the clock, which runs on while we are suspended
        if self._waited >= self._timeout:
            what = "gave no answer" if self._has_started else "was not started by Ray"
            raise LinkError(f"{what} in {self._timeout:g} s (worker_timeout)")

    def _failure(self) -> LinkError:
        """Ask the actor why the server ended. If it has gone too, Ray says why."""
        if self._stream:
            self._stream.close()
        self._timeout, self._waited = min(self._timeout, _GRACE), 0.0
        try:
            return LinkError(*json.loads(self._ask("close")))
        except LinkError as error:
            return error

    def _through_ray(self, operation: Callable[[], Any]) -> Any:
        if not self._ray.is_initialized():  # the operation would start a new cluster
            raise LinkError("lost its Ray actor to ray.shutdown()")
        try:
            return operation()
        except Exception as error:  # Ray Client's errors, and a stale handle's, share no base
            reason = " ".join(str(error).split()).rstrip(".")
            raise LinkError(f"lost its Ray actor ({type(error).__name__}: {reason})") from error


def _socket_is_safe() -> bool:
    """It must not bypass Ray's encryption, nor use a node's address from outside the cluster."""
    has_tls = os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true")
    return not has_tls and not require("ray.util.client", "ray").ray.is_connected()


class _SocketStream(io.RawIOBase):
    """Reads and writes block, and call `on_silence` every period. It ends them by raising."""

    def __init__(self, connection: socket.socket, on_silence: Callable[[], None]) -> None:
        connection.settimeout(_PERIOD)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._connection, self._on_silence = connection, on_silence
        self._owner = os.getpid()

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._connection.fileno()

    def readinto(self, buffer: Any) -> int:
        return self._patiently(self._connection.recv_into, buffer)

    def write(self, buffer: Any) -> int:
        return self._patiently(self._connection.send, buffer)

    def close(self) -> None:
        if os.getpid() == self._owner:  # a fork leaves it alone, and must not keep it open
            with contextlib.suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)
        self._connection.close()
        super().close()

    def _patiently(self, transfer: Callable[[Any], int], buffer: Any) -> int:
        while True:
            try:
                return transfer(buffer)
            except TimeoutError:
                self._on_silence()
