"""What model servers have in common: msgpack on a WebSocket."""

import contextlib
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from hylo_core import EnvironmentFault
from hylo_core.protocol.errors import require

_TIMEOUT = 600.0  # s. A model's first answer may wait for its compilation
_PATIENCE, _RETRY_EVERY = 1800.0, 0.5  # s. A server opens its port only once its model has loaded
_log = logging.getLogger(__name__)


class ModelServer(ABC):
    array_keys: ClassVar[tuple[Any, ...]]  # of the map that holds an array
    may_keep_chunks: ClassVar[bool] = False  # and hand them out one action at a time

    def __init__(self, url: str) -> None:
        self._url, self._msgpack = url, require("msgpack", "remote")
        self._resources = contextlib.ExitStack()
        self._connections: dict[int, Any] = {}
        self.close = self._resources.close
        self._has_answered = False

    def headers(self) -> dict[str, str]:
        return {}

    def fit(self, envs: Any) -> Any:
        """Return `envs`, wrapped to take the server's actions. It is called before any episode."""
        return envs

    @abstractmethod
    def infer(self, slot: int, seen: dict[str, np.ndarray], starts: bool, instruction: str) -> Any:
        """Return one slot's action, or chunk of them."""

    @abstractmethod
    def greet(self, slot: int) -> Any:
        """Begin a new connection, and return what the server says of itself."""

    def introduction(self) -> Any:
        with self._naming_failures():
            self.connect(0)
        return self._introduction

    def __call__(self, observations: Any, starts: np.ndarray, instructions: Sequence[Any]) -> Any:
        keyed = observations if isinstance(observations, Mapping) else {"state": observations}
        with self._naming_failures():
            return np.stack(
                [
                    self.infer(slot, {key: rows[slot] for key, rows in keyed.items()}, *each)
                    for slot, each in enumerate(zip(starts.tolist(), instructions, strict=True))
                ]
            )

    @contextlib.contextmanager
    def _naming_failures(self) -> Iterator[None]:
        errors = require("websockets.exceptions", "remote")
        try:
            yield
        except (OSError, errors.WebSocketException) as error:
            raise EnvironmentFault(f"The model server at {self._url} failed: {error}") from error

    def connect(self, slot: int) -> None:
        if slot not in self._connections:
            self._connections[slot] = self._wait_for_a_link()
            self._introduction, self._has_answered = self.greet(slot), True

    def _wait_for_a_link(self) -> Any:
        connect = require("websockets.sync.client", "remote").connect
        options: dict[str, Any] = {"compression": None, "max_size": None, "ping_interval": None}
        options |= {"open_timeout": _TIMEOUT, "additional_headers": self.headers()}
        deadline, has_said = time.monotonic() + _PATIENCE, False
        while True:
            try:
                return self._resources.enter_context(connect(self._url, **options))
            except ConnectionRefusedError:
                if self._has_answered or time.monotonic() > deadline:
                    raise
                if not has_said:
                    _log.warning("Waiting for the model server at %s to start.", self._url)
                has_said = True
                time.sleep(_RETRY_EVERY)

    def send(self, slot: int, message: Any) -> None:
        def encode(array: np.ndarray) -> dict[Any, Any]:
            parts = True, array.tobytes(), array.dtype.str, array.shape
            return dict(zip(self.array_keys, parts, strict=True))

        self._connections[slot].send(self._msgpack.packb(message, default=encode))

    def receive(self, slot: int) -> Any:
        def decode(node: dict[Any, Any]) -> Any:
            if self.array_keys[0] not in node:
                return node
            _, data, dtype, shape = map(node.get, self.array_keys)
            return np.frombuffer(data or b"", dtype).reshape(shape)  # which refuses objects

        frame = self._connections[slot].recv(_TIMEOUT)
        if isinstance(frame, str):
            raise EnvironmentFault(f"The model server at {self._url} raised:\n{frame}")
        return self._msgpack.unpackb(frame, object_hook=decode)
