"""A link to a server on a WebSocket."""

import contextlib
import socket
import ssl

from hylo_core.protocol.errors import ConfigError, require
from hylo_core.server.link import CLOSE, LinkError
from hylo_core.server.wire import MAX_MESSAGE_BYTES, Message

_CONNECT_TIMEOUT, _CLOSE_TIMEOUT = 10.0, 1.0  # s


class WebSocketLink:
    def __init__(self, url: str, token: str | None = None, ca_file: str | None = None) -> None:
        client = require("websockets.sync.client", "remote")
        errors = require("websockets.exceptions", "remote")
        self._errors = OSError, errors.WebSocketException
        self._stack = contextlib.ExitStack()
        self._is_busy = True
        tls = ssl.create_default_context(cafile=ca_file) if url.startswith("wss:") else None
        try:
            connecting = client.connect(
                url,
                ssl=tls,
                additional_headers={"Authorization": f"Bearer {token}"} if token else None,
                proxy=None,
                compression=None,
                max_size=MAX_MESSAGE_BYTES,
                open_timeout=_CONNECT_TIMEOUT,
                ping_interval=None,  # a busy server may miss a ping, and each call has a timeout
                close_timeout=_CLOSE_TIMEOUT,
            )
            self._connection = self._stack.enter_context(connecting)
        except errors.InvalidURI as error:
            raise ConfigError(f"Expected a url such as ws://host:8765, not {url!r}.") from error
        except errors.InvalidStatus as error:
            status = error.response.status_code
            hint = ": pass its token as token= or token_env=" if status == 401 else ""
            raise LinkError(f"refused the connection with HTTP {status}{hint}") from error
        except self._errors as error:
            raise LinkError(f"can't be reached ({error})") from error

    def send(self, message: Message, timeout: float) -> None:
        self._is_busy = True
        try:
            self._connection.send(message)
        except self._errors as error:
            raise LinkError(f"lost its connection ({error})") from error

    def receive(self, timeout: float) -> Message:
        try:
            message = self._connection.recv(timeout)
        except TimeoutError:
            raise LinkError(f"gave no answer in {timeout:g} s (worker_timeout)") from None
        except self._errors as error:
            raise LinkError(f"lost its connection ({error})") from error
        self._is_busy = False
        return message

    def close(self) -> None:
        with contextlib.suppress(*self._errors):
            if self._is_busy:  # it wouldn't answer a closing handshake either
                self._connection.socket.shutdown(socket.SHUT_RDWR)
            else:
                self.send(CLOSE, _CLOSE_TIMEOUT)
                self._connection.recv(_CLOSE_TIMEOUT)
        self._stack.close()
